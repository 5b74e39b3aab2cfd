(function_declaration name: (_) @name) @function
(method_declaration receiver: (_) @receiver name: (_) @name) @method
(method_elem name: (_) @name) @signature
(type_spec name: (_) @name) @type
(type_alias name: (_) @name) @type
(const_spec (identifier) @name) @value
(var_spec (identifier) @name) @value
(import_spec name: (_)? @alias path: (_) @import)
(package_clause (package_identifier) @package)
