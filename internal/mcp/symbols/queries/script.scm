; What JavaScript and TypeScript share.
(function_declaration name: (_) @name) @function
(generator_function_declaration name: (_) @name) @function
(class_declaration name: (_) @name) @type
(method_definition name: [(property_identifier) (private_property_identifier)] @name) @method
(variable_declarator name: (identifier) @name value: [(arrow_function) (function_expression) (generator_function)]) @function
(pair key: (property_identifier) @name value: [(arrow_function) (function_expression)]) @method
(assignment_expression
  left: (member_expression object: (_) @owner property: (property_identifier) @name)
  right: [(arrow_function) (function_expression)]) @function
(assignment_expression right: (function_expression name: (_) @name)) @function
(program (lexical_declaration (variable_declarator name: (identifier) @name) @value))
(program (variable_declaration (variable_declarator name: (identifier) @name) @value))
(export_statement (lexical_declaration (variable_declarator name: (identifier) @name) @value))
(export_statement (variable_declaration (variable_declarator name: (identifier) @name) @value))
(call_expression
  function: [(identifier) @callee (member_expression object: (identifier) @callee)]
  arguments: (arguments . [(string) (template_string)] @name . [(arrow_function) (function_expression)])) @test
(import_statement source: (_) @import)
(export_statement source: (_) @import)
(call_expression function: (identifier) @callee arguments: (arguments . (string) @import .))
(import_statement (import_clause (namespace_import (identifier) @alias) @namespace) source: (_) @import)
(variable_declarator
  name: (identifier) @alias
  value: (call_expression function: (identifier) @callee arguments: (arguments . (string) @import .)))
(import_statement (import_clause (identifier) @alias) source: (_) @import)
(import_specifier name: (_) @original alias: (_) @local)
(variable_declarator
  name: (object_pattern (pair_pattern key: (_) @original value: (identifier) @local))
  value: (call_expression function: (identifier) @callee))
(variable_declarator
  name: (identifier) @local
  value: (member_expression object: (call_expression function: (identifier) @callee) property: (_) @original))
(export_statement "default" [(identifier) (function_declaration) (class_declaration)] @default)
(assignment_expression left: (member_expression) @exports right: (_) @default)
