// Package dialects is imported by a test of a lower layer that needs the real agents' dialects.
// Only a file of the package NAME_test can do so, since the agents import those layers.
package dialects

import _ "everestagi.com/everest/internal/agent/agents" // which adds them
