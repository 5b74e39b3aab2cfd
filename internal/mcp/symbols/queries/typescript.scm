(public_field_definition name: (_) @name value: [(arrow_function) (function_expression)]) @method
(abstract_class_declaration name: (_) @name) @type
(interface_declaration name: (_) @name) @type
(type_alias_declaration name: (_) @name) @type
(enum_declaration name: (_) @name) @type
(internal_module name: (identifier) @name) @module
(function_signature name: (_) @name) @signature
(method_signature name: (property_identifier) @name) @signature
(abstract_method_signature name: (property_identifier) @name) @signature
