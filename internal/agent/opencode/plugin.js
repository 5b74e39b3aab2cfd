// Everest's OpenCode plugin. "everest hooks wire" writes this file, and "everest hooks unwire" removes it.
import { execFile } from "node:child_process"

const { program, seconds, onlyFinds } = SETTINGS

// Gives Everest's answer, or undefined if there is none for any reason.
const askIn = (directory, question) =>
  new Promise((resolve, reject) => {
    const options = { timeout: seconds * 1000, maxBuffer: 64 << 20 }
    const child = execFile(program, ["hooks", "answer", "opencode"], options, (error, stdout) => (error ? reject(error) : resolve(stdout)))
    child.stdin.on("error", reject)
    child.stdin.end(JSON.stringify({ ...question, directory, hasShelf: true }))
  })
    .then(JSON.parse)
    .catch(() => undefined)

const asRules = (permission) => (typeof permission === "string" ? { "*": permission } : { ...permission })

export const Everest = async ({ directory }) => {
  const ask = (question) => askIn(directory, question)

  // OpenCode may read only this project's folder of originals. One that the model knows by another path is read from there.
  const find = async (input, { args }) => {
    if (input.tool !== "read" || !/\/everest\/ctx\/[0-9a-f]{12}$/.test(args?.filePath)) return
    const answer = await ask({ reading: args.filePath })
    if (typeof answer?.text === "string") args.filePath = answer.text
  }
  if (onlyFinds) return { "tool.execute.before": find }

  const providers = new Map()
  const sessionsSeen = new Set()
  return {
    "tool.execute.before": find,
    config: async (config) => {
      config.permission = asRules(config.permission)
      config.permission.external_directory = asRules(config.permission.external_directory)
      for (const folder of (await ask({ starting: true }))?.folders ?? []) config.permission.external_directory[folder + "/*"] ??= "allow"
    },
    "experimental.chat.messages.transform": async (_input, { messages }) => {
      const sessionID = messages[0]?.info?.sessionID
      if (sessionsSeen.has(sessionID)) return
      sessionsSeen.add(sessionID)
      const firstLines = messages.flatMap(({ parts }) => parts.map((part) => String(part.state?.output).split("\n", 1)[0]))
      const notices = firstLines.filter((line) => line.startsWith("[everest: ")).join("\n")
      if (notices) await ask({ sessionID, notices })
    },
    "chat.params": async (input) => {
      providers.set(input.sessionID, input.model?.providerID)
    },
    "tool.execute.after": async (input, output) => {
      // An MCP tool gives a list of parts.
      const parts = Array.isArray(output?.content) ? output.content : [{ text: output?.output }]
      for (const part of parts) {
        if (typeof part?.text !== "string" || part.text.length < 2048) continue
        const answer = await ask({ ...input, provider: providers.get(input.sessionID), text: part.text, exit: output.metadata?.exit })
        if (typeof answer?.text !== "string") continue
        if (Array.isArray(output.content)) part.text = answer.text
        else output.output = answer.text
      }
    },
    "experimental.session.compacting": async ({ sessionID }, output) => {
      const answer = await ask({ compacting: true, sessionID })
      if (typeof answer?.text === "string") output.context.push(answer.text)
    },
  }
}
