package transcript

import "everestagi.com/everest/internal/text/jsonspan"

// Place shows the tests where an item stands in its file.
func (i Item) Place() (line int, spans []jsonspan.Span) { return i.line, i.spans }
