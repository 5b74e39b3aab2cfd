// Everest's OpenCode plugin. "everest hooks wire" writes this file, and "everest hooks unwire" removes it.
import { execFile } from "node:child_process"

const { program, originals, seconds } = SETTINGS

// Gives Everest's answer, or undefined if there is none for any reason.
const ask = (question) =>
  new Promise((resolve, reject) => {
    const options = { timeout: seconds * 1000, maxBuffer: 64 << 20 }
    const child = execFile(program, ["hooks", "answer", "opencode"], options, (error, stdout) => (error ? reject(error) : resolve(stdout)))
    child.stdin.on("error", reject)
    child.stdin.end(JSON.stringify(question))
  })
    .then(JSON.parse)
    .catch(() => undefined)

const asRules = (permission) => (typeof permission === "string" ? { "*": permission } : { ...permission })

export const Everest = async ({ directory }) => {
  const providers = new Map()
  return {
    config: async (config) => {
      config.permission = asRules(config.permission)
      config.permission.external_directory = asRules(config.permission.external_directory)
      for (const folder of originals) config.permission.external_directory[folder + "/*"] ??= "allow"
    },
    "chat.params": async (input) => {
      providers.set(input.sessionID, input.model?.providerID)
    },
    "tool.execute.after": async (input, output) => {
      // An MCP tool gives a list of parts.
      const parts = Array.isArray(output?.content) ? output.content : [{ text: output?.output }]
      for (const part of parts) {
        if (typeof part?.text !== "string" || part.text.length < 2048) continue
        const answer = await ask({ ...input, directory, provider: providers.get(input.sessionID), text: part.text, exit: output.metadata?.exit })
        if (typeof answer?.text !== "string") continue
        if (Array.isArray(output.content)) part.text = answer.text
        else output.output = answer.text
      }
    },
    "experimental.session.compacting": async (_input, output) => {
      const answer = await ask({ compacting: true })
      if (typeof answer?.text === "string") output.context.push(answer.text)
    },
  }
}
