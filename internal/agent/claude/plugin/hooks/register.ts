// Everest's plugin for Claude Code. It decides nothing: it tells the helper what happens, and applies the answers.
//
// No hook here may throw or overrun its time. Claude Code would go on, but it would tell the model of the failure.
import type { ApiContentBlock, ApiMessage, EngineInterface, Register, RenderElement, ToolCheckResult, TurnStepInput } from "claude-code"
import { installation } from "./installation"
import type { Answer, OpeningPiece, Place, Question } from "./protocol"

/** The tools whose results may be replaced. An edit's is not: Claude Code would drop its diff from the transcript. */
const SHORTENED_TOOLS = ["Bash", "Read", "Grep", "Glob", /^mcp__/]

// The helper.

/** The longest wait for an answer. A hook's own time is at least 10 seconds. */
const PATIENCE_MS = 8000
/** Claude Code writes at most 4 MiB at a time, and a character takes up to three bytes. */
const CHUNK_CHARACTERS = 1 << 20

type Ask = (question: Question, loop?: string, patience?: number) => Promise<Answer>
type Child = { token: Awaited<ReturnType<EngineInterface["process"]["open"]>>["token"]; waiting: ((answer: Answer) => void)[] }

let place: Place = { session: "", project: "", transcript: "" }
let ask: Ask = async () => ({})

/** Gives the way to ask the helper, which is started when it is first needed, and again after it has failed. */
function connect($: EngineInterface): Ask {
  let child: Child | undefined
  let lastSend: Promise<unknown> = Promise.resolve()

  function drop(failed: Child | undefined): void {
    if (!failed) return
    if (child === failed) child = undefined
    for (const resolve of failed.waiting.splice(0)) resolve({})
    $.process.close({ token: failed.token }).catch(() => {})
  }

  async function readAnswers(from: Child): Promise<void> {
    let unread = ""
    for (;;) {
      const piece = await $.process.read({ token: from.token })
      if ("exit" in piece) return
      if (piece.stream !== "stdout" || !("text" in piece)) continue
      const lines = (unread + piece.text).split("\n")
      unread = lines.pop() ?? ""
      for (const line of lines) {
        const answer: Answer = JSON.parse(line)
        from.waiting.shift()?.(answer)
      }
    }
  }

  async function write(to: Child, line: string, resolve: (answer: Answer) => void): Promise<void> {
    let isRefused = false
    to.waiting.push((answer) => resolve(isRefused ? { isRefused } : answer))
    for (let from = 0; from < line.length && !isRefused; ) {
      const splitsPair = /[\ud800-\udbff]/.test(line.charAt(from + CHUNK_CHARACTERS - 1))
      const end = from + CHUNK_CHARACTERS + (splitsPair ? 1 : 0)
      await $.process.send({ token: to.token, text: line.slice(from, end) }).catch(() => (isRefused = true))
      from = end
    }
    // This ends what has arrived of the line. If it fails too, the helper has gone.
    if (isRefused) await $.process.send({ token: to.token, text: "\n" })
  }

  async function start(): Promise<Child> {
    // It starts in the plugin's folder, so it cannot start once an uninstall has removed that.
    const argv = [installation.program, "hooks", "serve", "claude"]
    const { token } = await $.process.open({ argv, cwd: $.plugin.root, env: installation.variables })
    const started: Child = { token, waiting: [] }
    readAnswers(started).catch(() => {}).then(() => drop(started))
    await write(started, lineOf({ kind: "hello" }), () => {})
    return started
  }

  return (question, loop, patience = PATIENCE_MS) =>
    new Promise<Answer>((resolve) => {
      // After a question that went unanswered, the helper no longer knows what the model has.
      const timer = $.clock.after(patience, () => {
        resolve({})
        drop(child)
      })
      const settle = (answer: Answer): void => {
        timer.cancel()
        resolve(answer)
      }
      const line = lineOf(question, loop)
      lastSend = lastSend
        .then(async () => {
          child ??= await start()
          await write(child, line, settle)
        })
        .catch(() => {
          settle({})
          drop(child)
        })
    }).catch(() => ({}))
}

function lineOf(question: Question, loop?: string): string {
  return JSON.stringify({ ...question, ...place, loop }) + "\n"
}

async function notePlace($: EngineInterface): Promise<void> {
  const [session, project, info] = await Promise.all([$.session.id(), $.session.root(), $.session.info()])
  place = { session, project, transcript: info.transcriptPath }
}

// The conversation.

/** What is known of the main conversation, or of a sub-agent's, since its last request. */
type Loop = {
  /** Settles once the helper has the history so far, to whether the model could read an original. */
  canRead: Promise<boolean>
  /** The tools' own records of their results, by the id of the call. */
  records: Map<string, unknown>
}

const loops = new Map<string | undefined, Loop>()
/** For each loop that Claude Code has listed tools for, whether Read is among them. */
const hasRead = new Map<string | undefined, boolean>()
let sampleOriginal: string | undefined

async function beginRequest($: EngineInterface, step: TurnStepInput): Promise<boolean> {
  const { index, messageCount, agentId } = step
  await notePlace($)
  const { wantsHistory } = await ask({ kind: "request", index, messageCount }, agentId)
  if (wantsHistory) {
    const history = await $.session.messages({ agentId, as: "api" })
    if ("deny" in history) return false
    await tell("part", history.flatMap(({ role, content }) => content.map((block) => messageOf(role, block))), agentId)
    await ask({ kind: "history", opening: agentId ? [] : await openingOf($) }, agentId)
  }
  return canReadOriginals($, agentId)
}

/**
 * Tells the helper of some messages. An organisation's guard keeps certain text from a plugin's programs, such as any
 * that names a settings file. The helper then learns only that message's size, and so the model gets it whole.
 */
async function tell(kind: "part" | "reply" | "result", messages: ApiMessage[], agentId: string | undefined): Promise<void> {
  if (!(await ask({ kind, messages }, agentId)).isRefused) return
  if (messages.length > 1) {
    await tell(kind, messages.slice(0, messages.length >> 1), agentId)
    await tell(kind, messages.slice(messages.length >> 1), agentId)
  } else {
    await ask({ kind, messages: messages.map(({ role, content }) => ({ role, content: content.map(blanked) })) }, agentId)
  }
}

function blanked(block: ApiContentBlock): ApiContentBlock {
  const { type, id, name, tool_use_id } = block
  const blank = " ".repeat(JSON.stringify(block.text ?? block.content ?? block.input ?? "").length)
  if (type === "tool_use") return { type, id, name, input: { blank } }
  return type === "tool_result" ? { type, tool_use_id, content: blank } : { type, text: blank }
}

function messageOf(role: ApiMessage["role"], block: ApiContentBlock): ApiMessage {
  return { role, content: [withoutMedia(block)] }
}

/** Leaves out the pictures and the thinking, which are large, and of no use to the helper. */
function withoutMedia(block: ApiContentBlock): ApiContentBlock {
  if (block.type === "tool_result" && Array.isArray(block.content)) return { ...block, content: block.content.map(withoutMedia) }
  return ["text", "tool_use", "tool_result"].includes(block.type) ? block : { type: block.type }
}

/** What the instructions and the tools take. This kind of breakdown is an estimate, and sends no request. */
async function openingOf($: EngineInterface): Promise<OpeningPiece[]> {
  const { breakdown } = (await $.session.usage({ breakdown: "summary" })).context
  const pieces: OpeningPiece[] = []
  for (const { id, kind, tokens } of breakdown?.categories ?? []) {
    if (kind !== "used" || id === "messages" || id === "mcp_tools") continue
    pieces.push({ part: id === "system_tools" ? "tool_definitions" : "instructions", tokens })
  }
  for (const { serverName, tokens, isLoaded } of breakdown?.mcpTools ?? []) {
    if (isLoaded) pieces.push({ part: "tool_definitions", server: serverName, tokens })
  }
  return pieces
}

async function shorten(block: ApiContentBlock, agentId: string | undefined, patience: number): Promise<ApiContentBlock> {
  const loop = loops.get(agentId)
  if (block.type !== "tool_result" || !loop) return block
  const call = String(block.tool_use_id)
  const canRead = await loop.canRead
  const isText = !Array.isArray(block.content) || block.content.every((part: ApiContentBlock) => part.type === "text")
  const record = isText ? loop.records.get(call) : undefined
  loop.records.delete(call)
  const messages = [messageOf("user", block)]
  const { content, isRefused } = await ask({ kind: "result", messages, record, canRead, patience }, agentId, patience)
  if (isRefused) await tell("result", messages, agentId)
  if (!content) return block
  drawn.delete(call)
  return { ...block, content }
}

// Reading an original.

/** Whether a verdict is only the question that any file outside the project gets. No rule, hook or policy stands behind it. */
async function isPlainQuestion($: EngineInterface, verdict: ToolCheckResult): Promise<boolean> {
  if (verdict.decision !== "ask" || verdict.rule || verdict.hook || verdict.setting || verdict.plugin || verdict.ceiling) return false
  return !(await $.settings.read({ source: "policy" })).allowManagedPermissionRulesOnly
}

async function canReadOriginals($: EngineInterface, agentId: string | undefined): Promise<boolean> {
  // A resumed conversation keeps its tools, and Claude Code does not list them again.
  const isOffered = hasRead.get(agentId) ?? (!agentId && (await $.tool.list()).some((tool) => tool.name === "Read"))
  if (!isOffered || !sampleOriginal) return false
  const verdict = await $.tool.check({ tool: "Read", input: { file_path: sampleOriginal } })
  return verdict.decision === "allow" || isPlainQuestion($, verdict)
}

async function mayReadUnasked($: EngineInterface, input: unknown, verdict: ToolCheckResult): Promise<boolean> {
  const { file_path, path = file_path } = input as { file_path?: unknown; path?: unknown }
  if (typeof path !== "string" || !path.includes("/ctx/") || !(await isPlainQuestion($, verdict))) return false
  return (await ask({ kind: "open", path })).isOpen === true
}

// The screen. Claude Code draws a row from what it has stored, which is the short text.

const MAX_DRAWN = 500
/** As many lines of a failure as Claude Code shows before ctrl+o. */
const FOLDED_LINES = 10

/** The records of the rows that were drawn lately. One whose result was not replaced has none. */
const drawn = new Map<string, Promise<unknown>>()
let statusText = ""

function recordOf($: EngineInterface, call: string): Promise<unknown> {
  const record = drawn.get(call) ?? fetchRecord($, call)
  drawn.delete(call)
  drawn.set(call, record)
  for (const oldest of drawn.keys()) {
    if (drawn.size <= MAX_DRAWN) break
    drawn.delete(oldest)
  }
  return record
}

async function fetchRecord($: EngineInterface, call: string): Promise<unknown> {
  await notePlace($)
  return (await ask({ kind: "record", call })).record
}

/** Gives the lines of a failure, without the codes that would drive the terminal. */
function linesOf(failure: string): string[] {
  return failure.replace(/\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(\x07|\x1b\\)?)|[\x00-\x08\x0b-\x1f\x7f-\x9f]/g, "").split("\n")
}

async function refreshStatus($: EngineInterface): Promise<void> {
  statusText = (await ask({ kind: "status" })).text ?? ""
  $.ui.invalidate("ui.render")
}

/** Gives what a piece of work gives, or else the fallback. */
function orElse<T>(work: Promise<T>, fallback: T): Promise<T> {
  return work.catch(() => fallback)
}

async function greet($: EngineInterface): Promise<Answer> {
  await notePlace($)
  ask = connect($)
  const hello = await ask({ kind: "hello" })
  // Under any policy Claude Code keeps compactions from plugins, and would tell the model that a hook was skipped.
  const hasPolicy = Object.keys(await $.settings.read({ source: "policy" })).length > 0
  return { ...hello, hearsCompactions: hello.hearsCompactions && !hasPolicy }
}

export const register: Register = (on) => {
  on("session.start", async ($, e, next) => {
    const hello = await orElse(greet($), {})
    sampleOriginal = hello.sampleOriginal
    // A resumed conversation has been drawn by now.
    drawn.clear()
    $.ui.invalidate("ui.render")

    if (hello.hearsCompactions) {
      on("session.compact", async (_, e, next) => {
        const { text } = await ask({ kind: "summary" }, e.agentId)
        const outcome = await next(text ? { ...e, instructions: [e.instructions, text].filter(Boolean).join("\n\n") } : e)
        if (outcome.skip === undefined && outcome.usage) void ask({ kind: "compaction", usage: outcome.usage }, e.agentId)
        return outcome
      })
    }
    if (hello.showsStatus && e.isInteractive) {
      void orElse(refreshStatus($), undefined)
      on("session.measure", async ($, e, next) => {
        await orElse(refreshStatus($), undefined)
        return next(e)
      })
      on("ui.render", { component: "StatusLine" }, (_, e, next) => {
        // The user's own line may call "everest statusline" already.
        const text = e.props.text?.includes("Everest ") ? e.props.text : [e.props.text, statusText].filter(Boolean).join("\n")
        return next({ ...e, props: { ...e.props, text } })
      })
    }
    return next(e)
  })

  on("session.end", async (_, e, next) => {
    await ask({ kind: "end" })
    loops.clear()
    return next(e)
  })

  on("tool.offer", { tool: ["Read", "Bash"], for: "list" }, async (_, e, next) => {
    const offer = await next(e)
    hasRead.set(e.agentId, e.tool === "Read" ? offer.isOffered : (hasRead.get(e.agentId) ?? false))
    return offer
  })

  on("turn.step", async function* ($, e, next) {
    // The request does not wait for this. The results do.
    const canRead = orElse(beginRequest($, e), false)
    loops.set(e.agentId, { canRead, records: new Map() })
    const response = yield* next(e)
    await canRead
    const measured = await orElse<Awaited<ReturnType<typeof $.session.usage>> | undefined>($.session.usage(), undefined)
    const cacheLife = e.agentId ? undefined : measured?.promptCache?.ttl
    void ask({ kind: "response", usage: response.usage, cacheLife, limits: measured?.rateLimits }, e.agentId)
    return response
  })

  // This event, unlike tool.run, has the record as the user's own hooks have left it.
  on("tool.call", { tool: SHORTENED_TOOLS }, async (_, e, next) => {
    const outcome = await next(e)
    loops.get(e.agentId)?.records.set(e.tool_use_id, outcome.result)
    return outcome
  })

  on("session.append", { door: "response" }, async (_, e, next) => {
    const loop = loops.get(e.agentId)
    const messages = e.message.content.map((block) => messageOf("assistant", block))
    // The calls reach the helper before their results do.
    if (loop) loop.canRead = loop.canRead.then((canRead) => tell("reply", messages, e.agentId).then(() => canRead))
    return next(e)
  })

  on("session.append", { door: "tool-result" }, async (_, e, next) => {
    const content: ApiContentBlock[] = []
    for (const block of e.message.content) {
      const patience = Math.max(0, next.budget.remainingMs - 2000)
      content.push(await orElse(shorten(block, e.agentId, patience), block))
    }
    return next(content.every((block, i) => block === e.message.content[i]) ? e : { ...e, message: { ...e.message, content } })
  })

  on("tool.check", { tool: ["Read", "Grep"] }, async ($, e, next) => {
    const verdict = await next(e)
    return e.tool_use_id && (await orElse(mayReadUnasked($, e.input, verdict), false)) ? { decision: "allow" } : verdict
  })

  on("ui.render", { component: "ToolUse", props: { tool: SHORTENED_TOOLS } }, async ($, e, next) => {
    const output = e.props.output === undefined ? undefined : await orElse(recordOf($, e.props.tool_use_id), undefined)
    return next(output === undefined ? e : { ...e, props: { ...e.props, output } })
  })

  on("ui.render", { component: "ToolResult", props: { tool: SHORTENED_TOOLS } }, async ($, e, next) => {
    const output = await orElse(recordOf($, e.props.tool_use_id), undefined)
    if (output === undefined) return next(e)
    if (!e.props.isErrored || typeof output !== "string") return next({ ...e, props: { ...e.props, output } })
    // Claude Code draws a failure from the stored text whatever the props say, so this draws one alike.
    const { Box, Text } = $.ui.resolve(e)
    const lines = linesOf(output)
    const hidden = e.props.isExpanded ? 0 : Math.max(0, lines.length - FOLDED_LINES)
    const shown = h(Text, { color: "error" }, lines.slice(0, lines.length - hidden).join("\n"))
    const more = hidden > 0 && h(Text, { dimColor: true }, `… +${hidden} lines (ctrl+o to expand)`)
    const gutter = h(Box, { flexShrink: 0 }, h(Text, { dimColor: true }, "  ⎿  "))
    return h(Box, null, gutter, h(Box, { flexDirection: "column" }, shown, more)) as RenderElement
  })
}
