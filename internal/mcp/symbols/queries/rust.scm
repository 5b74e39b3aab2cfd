(function_item name: (identifier) @name) @function
(function_signature_item name: (identifier) @name) @signature
(struct_item name: (_) @name) @type
(enum_item name: (_) @name) @type
(union_item name: (_) @name) @type
(trait_item name: (_) @name) @type
(type_item name: (_) @name) @type
(const_item name: (_) @name) @value
(static_item name: (_) @name) @value
(macro_definition name: (_) @name) @macro
(mod_item name: (_) @name body: (_)) @module
(impl_item type: (_) @name) @scope
(use_declaration argument: (_) @import)
(use_as_clause path: [(identifier) @original (scoped_identifier name: (_) @original)] alias: (_) @local)
