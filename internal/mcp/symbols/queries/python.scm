(function_definition name: (_) @name) @function
(class_definition name: (_) @name) @type
(module (expression_statement (assignment left: (identifier) @name) @value))
(import_statement name: (dotted_name) @import)
(import_statement name: (aliased_import name: (_) @import alias: (_) @alias))
(import_from_statement module_name: (_) @import)
(import_from_statement name: (aliased_import name: (_) @import alias: (_) @alias))
(import_from_statement name: (aliased_import name: (_) @original alias: (_) @local))
