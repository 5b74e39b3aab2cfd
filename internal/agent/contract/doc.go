// Package contract holds the tests that every registered agent must pass. They take
// their samples from the testdata folder in the agent's own folder:
//
//   - contract.json has a "header" of one of its requests, "args" and "variables" for a run that
//     calls a model and, if its hooks answer calls, a "hook_call" after pytest, with "OUTPUT" for the result.
//     In a variable, "TESTDATA" stands for that folder.
//   - transcript.jsonl, if its transcripts are read, has a user's message, a call, and the result "shop.go".
package contract
