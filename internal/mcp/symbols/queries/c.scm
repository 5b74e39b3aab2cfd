(function_definition declarator: (_) @declarator) @function
(declaration declarator: (_) @declarator) @value
(type_definition declarator: (_) @declarator) @type
(struct_specifier name: (_) @name body: (_)) @type
(union_specifier name: (_) @name body: (_)) @type
(enum_specifier name: (_) @name body: (_)) @type
(enumerator name: (_) @name) @value
(preproc_def name: (_) @name) @macro
(preproc_function_def name: (_) @name) @macro
(preproc_include path: (_) @import)
