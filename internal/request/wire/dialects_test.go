package wire_test

import _ "everestagi.com/everest/internal/testkit/dialects"
