package usage_test

import _ "everestagi.com/everest/internal/testkit/dialects"
