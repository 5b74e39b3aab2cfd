// Everest's extension for Pi. It decides nothing: it shows a helper each request, and puts in the texts that come back.
// "everest hooks unwire pi" removes a copy that "everest hooks wire" has written.
import { type ChildProcessByStdio, spawn } from "node:child_process"
import { createInterface } from "node:readline"
import type { Readable, Writable } from "node:stream"
import type { ContextEvent, ExtensionAPI } from "@earendil-works/pi-coding-agent"

/** Everest fills this in when it writes the file. */
const installation: { program: string; isWired: boolean } = { program: "everest", isWired: false }

/** The longest wait for an answer. The helper gives up on a compressor before then. */
const PATIENCE_MS = 30_000

type Message = ContextEvent["messages"][number]
type Result = Extract<Message, { role: "toolResult" }>
/** helper.go has the other side. */
type Question = { kind: "request" | "header" | "response" } & Record<string, unknown>
/** For each result of a request, the texts to send in its place, or null. After a failure there is no list. */
type Answer = { results?: (string[] | null)[] }

/** The helper's process, which answers each line with a line. */
class Helper {
  private readonly child: ChildProcessByStdio<Writable, Readable, null>
  private readonly waiting: ((answer: Answer) => void)[] = []
  readonly ended: Promise<void>
  hasEnded = false

  constructor() {
    this.child = spawn(installation.program, ["hooks", "serve", "pi"], { stdio: ["pipe", "pipe", "ignore"] })
    this.child.stdin.on("error", () => {}) // it has ended, which "close" tells
    this.child.on("error", () => {})
    createInterface({ input: this.child.stdout }).on("line", (line) => this.waiting.shift()?.(parseAnswer(line)))
    this.ended = new Promise((resolve) =>
      this.child.on("close", () => {
        this.hasEnded = true
        for (const settle of this.waiting.splice(0)) settle({})
        resolve()
      }),
    )
  }

  /** Gives a promise's value, and ends the helper if that takes too long. */
  private patiently<T>(promise: Promise<T>): Promise<T> {
    const timer = setTimeout(() => this.child.kill("SIGKILL"), PATIENCE_MS)
    return promise.finally(() => clearTimeout(timer))
  }

  ask(question: Question): Promise<Answer> {
    this.child.stdin.write(JSON.stringify(question) + "\n")
    return this.patiently(new Promise((settle) => this.waiting.push(settle)))
  }

  end(): Promise<void> {
    this.child.stdin.end()
    return this.patiently(this.ended)
  }
}

function parseAnswer(line: string): Answer {
  try {
    return JSON.parse(line)
  } catch {
    return {}
  }
}

const isResult = (message: Message): message is Result => message.role === "toolResult"

const textsOf = (result: Result): string[] => result.content.flatMap((part) => (part.type === "text" ? [part.text] : []))

function withTexts(result: Result, texts: string[]): Result {
  const rest = [...texts]
  return { ...result, content: result.content.map((part) => (part.type === "text" ? { ...part, text: rest.shift() ?? part.text } : part)) }
}

/** Leaves out the pictures, the thinking and what only the screen shows. They are large, and of no use to the helper. */
function forHelper(message: Message): object {
  if (!("content" in message) || !Array.isArray(message.content)) return message
  const content = message.content.map((part) => (part.type === "text" || part.type === "toolCall" ? part : { type: part.type }))
  return { ...message, content, details: undefined }
}

export default function (pi: ExtensionAPI): void {
  // A launch's copy and a wired one may both be loaded. The first does the work.
  const shared = globalThis as { everestIsWired?: boolean }
  shared.everestIsWired ??= installation.isWired
  if (shared.everestIsWired !== installation.isWired) return

  let helper: Helper | undefined
  /** What was last sent for each result. If the helper fails, that goes again, and the prompt cache holds. */
  let sent = new Map<string, string[]>()
  const keyOf = (result: Result): string => [result.toolCallId, ...textsOf(result)].join("\0")

  pi.on("context_with_system", async ({ messages }, context) => {
    if (!helper || helper.hasEnded) helper = new Helper()
    const { model } = context
    const { results } = await helper.ask({
      kind: "request",
      isWired: installation.isWired,
      session: context.sessionManager.getSessionId(),
      project: context.cwd,
      model: model?.id,
      effort: pi.getThinkingLevel(),
      // OpenRouter's login only makes a key.
      isOnPlan: model !== undefined && model.provider !== "openrouter" && context.modelRegistry.isUsingOAuth(model),
      activeTools: pi.getActiveTools(),
      messages: messages.map(forHelper),
    })
    if (results) sent = new Map(messages.filter(isResult).flatMap((result, n) => (results[n] ? [[keyOf(result), results[n]]] : [])))
    if (sent.size === 0) return undefined
    return { messages: messages.map((message) => (isResult(message) ? withTexts(message, sent.get(keyOf(message)) ?? []) : message)) }
  })

  const tell = (question: Question): void => {
    if (helper && !helper.hasEnded) void helper.ask(question)
  }
  pi.on("after_provider_response", ({ headers }) => tell({ kind: "header", headers }))
  pi.on("message_end", ({ message }) => {
    if (message.role === "assistant") tell({ kind: "response", ...message, content: undefined })
  })
  pi.on("session_shutdown", async () => {
    await helper?.end()
    helper = undefined
  })
}
