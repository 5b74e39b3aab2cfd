// Everest's plugin for Claude Code. It decides nothing: it tells the helper what happens, and applies the answers.
//
// Each hook costs every request or result a few milliseconds, so there are few. None may throw or overrun its time:
// Claude Code would go on, but it would tell the model of the failure.
import type { ApiContentBlock, ApiMessage, EngineInterface, Register, RenderElement, ToolCheckResult, TurnStepInput } from "claude-code"
import type { SessionCompactInput, SessionCompactResult } from "claude-code"
import { installation } from "./installation"
import type { Answer, OpeningPiece, Place, Question, Stubs } from "./protocol"
import { copiesStub, noteIn, withCallStubs, withResultStub } from "./stubs"
import { serveUninterrupted, uninterrupted } from "./uninterrupted"

/** The tools whose results may be replaced. An edit's is not: Claude Code would drop its diff from the transcript. */
const SHORTENED_TOOLS = /^(Bash|Read|Grep|Glob|mcp__.*)$/

/** The engine finds nothing to save in a shorter result. */
const MIN_CHARACTERS = 200

const TOKENS_PER_CHARACTER = 0.3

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

  function send(line: string, patience: number): Promise<Answer> {
    return new Promise<Answer>((resolve) => {
      // After a question that went unanswered, the helper no longer knows what the model has.
      const timer = $.clock.after(patience, () => {
        resolve({})
        drop(child)
      })
      const settle = (answer: Answer): void => {
        timer.cancel()
        resolve(answer)
      }
      lastSend = lastSend
        .then(async () => {
          child ??= await start()
          await write(child, line, settle)
        })
        .catch(() => {
          settle({})
          drop(child)
        })
    })
  }

  // A write that was cut short would look like the helper's end, and cost all other questions their answers.
  return (question, loop, patience = PATIENCE_MS) => orElse(uninterrupted(() => send(lineOf(question, loop), patience)), {})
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
  /** Settles once the helper has all that it has been told, to whether the model could read an original. */
  canRead: Promise<boolean>
  /** The calls in the model's reply, by the index of their block, as far as they have come. */
  calls: Map<number, { id: string; name: string; json: string; isTold?: boolean; isAnswered?: boolean }>
  hasEnded?: boolean
}

const loops = new Map<string | undefined, Loop>()
/** For each sub-agent that Claude Code has listed tools for, whether Read is among them. */
const hasRead = new Map<string | undefined, boolean>()
/** The path of an original that does not exist. */
let sampleOriginal: string | undefined

async function beginRequest($: EngineInterface, step: TurnStepInput, couldRead: boolean): Promise<boolean> {
  const { index, messageCount, agentId } = step
  if (index === 0) await notePlace($)
  if (!(await ask({ kind: "request", index, messageCount }, agentId)).wantsHistory) return couldRead
  return tellHistory($, agentId, true)
}

/** Gives whether the model could read an original. */
async function tellHistory($: EngineInterface, agentId: string | undefined, isSent: boolean): Promise<boolean> {
  const history = await $.session.messages({ agentId, as: "api" })
  if ("deny" in history) return false
  await tell(history.flatMap(({ role, content }) => content.map((block) => messageOf(role, block))), agentId, "part")
  sampleOriginal = (await ask({ kind: "history", isSent, ...(agentId ? { opening: [] } : await openingOf($)) }, agentId)).sampleOriginal
  return canReadOriginals($, agentId)
}

/** Gives the calls that the helper has not heard of, each once its arguments are whole. */
function newCalls(loop: Loop): ApiMessage[] {
  return [...loop.calls.values()].flatMap((call) => {
    if (call.isTold) return []
    try {
      const input: unknown = JSON.parse(call.json)
      call.isTold = true
      return [messageOf("assistant", { type: "tool_use", id: call.id, name: call.name, input })]
    } catch {
      return []
    }
  })
}

/**
 * Tells the helper of some messages. An organisation's guard keeps certain text from a plugin's programs, such as any
 * that names a settings file. The helper then learns only that message's size, and so the model gets it whole.
 */
async function tell(messages: ApiMessage[], agentId: string | undefined, kind: "part" | "news"): Promise<void> {
  if (!(await ask({ kind, messages }, agentId)).isRefused) return
  if (messages.length > 1) {
    await tell(messages.slice(0, messages.length >> 1), agentId, kind)
    await tell(messages.slice(messages.length >> 1), agentId, kind)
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
async function openingOf($: EngineInterface): Promise<{ opening: OpeningPiece[]; compactsAt?: number }> {
  const { breakdown } = (await $.session.usage({ breakdown: "summary" })).context
  const opening: OpeningPiece[] = []
  for (const { id, kind, tokens } of breakdown?.categories ?? []) {
    if (kind !== "used" || id === "messages" || id === "mcp_tools" || id === "skills") continue
    opening.push({ part: id === "system_tools" ? "tool_definitions" : "instructions", tokens })
  }
  for (const { name, serverName, tokens, isLoaded } of breakdown?.mcpTools ?? []) {
    opening.push({ part: "tool_definitions", server: name.split("__")[1] ?? serverName, tokens: isLoaded ? tokens : name.length * TOKENS_PER_CHARACTER })
  }
  for (const { name, tokens } of breakdown?.skills?.skillFrontmatter ?? []) opening.push({ part: "instructions", skill: name, tokens })
  for (const { name, description, mcp } of await $.tool.list()) {
    if (!mcp) opening.push({ part: "tool_definitions", tool: name, tokens: description.length * TOKENS_PER_CHARACTER })
  }
  return { opening, compactsAt: breakdown?.autoCompactThreshold }
}

async function shorten(block: ApiContentBlock, agentId: string | undefined, patience: number): Promise<ApiContentBlock> {
  const loop = loops.get(agentId)
  if (block.type !== "tool_result" || !loop) return block
  const call = [...loop.calls.values()].find(({ id }) => id === block.tool_use_id)
  if (call) call.isAnswered = true
  const messages = [...newCalls(loop), messageOf("user", block)]
  const isText = !Array.isArray(block.content) || block.content.every((part: ApiContentBlock) => part.type === "text")
  if (!call || !SHORTENED_TOOLS.test(call.name) || !isText || JSON.stringify(block.content ?? "").length < MIN_CHARACTERS) {
    inBackground(loop, () => tell(messages, agentId, "news"))
    return block
  }
  const { content, isRefused } = await ask({ kind: "news", messages, canRead: await loop.canRead, patience }, agentId, patience)
  if (isRefused) await tell(messages, agentId, "news")
  if (!content) return block
  drawn.delete(call.id)
  return { ...block, content }
}

/** Keeps Claude Code from waiting for some work, and the loop's questions in their order. */
function inBackground(loop: Loop, work: () => Promise<unknown>): void {
  loop.canRead = loop.canRead.then((canRead) => orElse(uninterrupted(work), undefined).then(() => canRead))
}

// Pruning. A plugin can change the history only in the place of a compaction.

/** The longest that Claude Code's threshold stays lowered. As a rule that is for milliseconds, in which it starts no program. */
const LOWERED_MS = 3000

let prunes = false
/** The loops that have been made to compact. Until their next request, no compaction is Claude Code's own wish. */
const forced = new Set<string | undefined>()
/** The loops whose rows Claude Code is storing again after a compaction, with the stubs that are still to go in. */
const compacted = new Map<string | undefined, Stubs | undefined>()
const noteBytes = new Map<string | undefined, number>()

async function askOfHistory($: EngineInterface, question: Question & { kind: "due" | "prune" }, agentId: string | undefined): Promise<Answer> {
  const answer = await ask({ ...question, canRead: await loops.get(agentId)?.canRead }, agentId)
  if (!answer.wantsHistory) return answer
  return ask({ ...question, noteBytes: 0, canRead: await tellHistory($, agentId, false) }, agentId)
}

/** Is called when a request is about to go. Claude Code looks at its threshold next. */
async function compactIfDue($: EngineInterface, agentId: string | undefined): Promise<void> {
  if (!prunes || compacted.has(agentId)) return
  const bytes = noteBytes.get(agentId)
  noteBytes.delete(agentId)
  if (!(await askOfHistory($, { kind: "due", noteBytes: bytes }, agentId)).isDue) return
  forced.add(agentId)
  await uninterrupted(async () => {
    await $.env.set("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE", "0.1")
    $.clock.after(LOWERED_MS, () => void orElse(restoreThreshold($), undefined))
  })
}

async function restoreThreshold($: EngineInterface): Promise<void> {
  await uninterrupted(() => $.env.set("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE", undefined))
}

function hasAllResults(loop: Loop | undefined): boolean {
  return loop?.hasEnded === true && loop.calls.size > 0 && [...loop.calls.values()].every((call) => call.isAnswered)
}

/** Gives undefined where Claude Code is to write its summary. */
async function pruneInstead($: EngineInterface, e: SessionCompactInput): Promise<SessionCompactResult | undefined> {
  const isOurs = forced.has(e.agentId)
  const skip = forced.size > 0 ? { skip: "Everest had asked for it, and has nothing to prune" } : undefined
  if (!prunes || e.trigger === "manual" || e.trigger === "plugin") return undefined
  if (e.trigger === "precompute" || (skip && !isOurs)) return skip
  if (isOurs) await orElse(restoreThreshold($), undefined)
  const { stubs } = await orElse(askOfHistory($, { kind: "prune", inPlaceOfSummary: !isOurs }, e.agentId), {})
  forced.delete(e.agentId)
  if (!stubs) return skip
  compacted.set(e.agentId, stubs)
  return { messages: withCallStubs(e.messages, stubs) }
}

/** Puts a stub in a result that is being stored again. The notes that follow the last stub are recent, and stay. */
function restore(block: ApiContentBlock, agentId: string | undefined): ApiContentBlock {
  const stubs = compacted.get(agentId)
  const stub = stubs?.results[String(block.tool_use_id)]
  if (block.tool_use_id === stubs?.last) compacted.set(agentId, undefined)
  if (stub === undefined) return block
  drawn.delete(String(block.tool_use_id))
  return withResultStub(block, stub)
}

async function noteOrStub(block: ApiContentBlock, name: string | undefined, agentId: string | undefined): Promise<ApiContentBlock> {
  const note = noteIn(block, name)
  if (!note) return block
  const call = compacted.get(agentId)?.last
  if (!compacted.has(agentId)) noteBytes.set(agentId, (noteBytes.get(agentId) ?? 0) + note.length)
  const stub = call && (await ask({ kind: "note", note, call }, agentId)).text
  return stub ? { ...block, text: String(block.text).replace(note, () => stub) } : block
}

// Reading an original.

/** Whether a verdict is only the question that any file outside the project gets. No rule, hook or policy stands behind it. */
async function isPlainQuestion($: EngineInterface, verdict: ToolCheckResult): Promise<boolean> {
  if (verdict.decision !== "ask" || verdict.rule || verdict.hook || verdict.setting || verdict.plugin || verdict.ceiling) return false
  return !(await $.settings.read({ source: "policy" })).allowManagedPermissionRulesOnly
}

async function canReadOriginals($: EngineInterface, agentId: string | undefined): Promise<boolean> {
  const isOffered = agentId ? hasRead.get(agentId) : (await $.tool.list()).some((tool) => tool.name === "Read")
  if (!isOffered || !sampleOriginal) return false
  // This passes the hook below, and then an organisation's guard, which may overrule it.
  return (await $.tool.check({ tool: "Read", input: { file_path: sampleOriginal } })).decision === "allow"
}

async function mayReadUnasked($: EngineInterface, input: unknown, verdict: ToolCheckResult): Promise<boolean> {
  const { file_path, path = file_path } = input as { file_path?: unknown; path?: unknown }
  if (typeof path !== "string" || !path.includes("/ctx/") || !(await isPlainQuestion($, verdict))) return false
  return path === sampleOriginal || (await ask({ kind: "open", path })).isOpen === true
}

// The screen. Claude Code draws a row from what it has stored, which is the short text.

type Row = { tool_use_id: string; tool: string; isErrored: boolean; output?: unknown }
type Elements = Pick<ReturnType<EngineInterface["ui"]["resolve"]>, "Box" | "Text">

const MAX_DRAWN = 500
/** As many lines of a failure as Claude Code shows before ctrl+o. */
const FOLDED_LINES = 10

/** The original contents of the rows that were drawn lately. One whose result was not replaced has none. */
const drawn = new Map<string, Promise<unknown>>()
/** The failed calls of unfolded groups. Such a row draws its result itself. */
const failedInGroup = new Set<string | undefined>()
let statusText = ""

async function fetchOriginal($: EngineInterface, call: string): Promise<unknown> {
  await notePlace($)
  return (await ask({ kind: "original", call })).content
}

/** Gives a row's output with the original in the short text's place, or undefined if its result was not replaced. */
async function originalOutput($: EngineInterface, row: Row): Promise<unknown> {
  const fetched = drawn.get(row.tool_use_id) ?? uninterrupted(() => fetchOriginal($, row.tool_use_id))
  drawn.delete(row.tool_use_id)
  drawn.set(row.tool_use_id, fetched)
  for (const oldest of drawn.keys()) {
    if (drawn.size <= MAX_DRAWN) break
    drawn.delete(oldest)
  }
  const content = await fetched
  if (content === undefined) return undefined
  const text = Array.isArray(content) ? content.map((part: ApiContentBlock) => part.text).join("\n") : String(content)
  const stored = row.output as object
  if (row.isErrored) return `Error: ${text}`
  if (row.tool === "Bash") return { ...stored, stdout: text }
  if (row.tool === "Grep" || row.tool === "Glob") return { ...stored, content: text, filenames: text.split("\n") }
  return row.tool === "Read" ? undefined : content // a read shows only its number of lines
}

/** Takes out the codes that would drive the terminal. */
function printable(text: string): string {
  return text.replace(/\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(\x07|\x1b\\)?)|[\x00-\x08\x0b-\x1f\x7f-\x9f]/g, "")
}

/** Claude Code draws a failure from the stored text whatever the props say, so this draws one alike. */
function drawFailure({ Box, Text }: Elements, failure: string, isExpanded = false): RenderElement {
  const lines = printable(failure).split("\n")
  const hidden = isExpanded ? 0 : Math.max(0, lines.length - FOLDED_LINES)
  const shown = h(Text, { color: "error" }, lines.slice(0, lines.length - hidden).join("\n"))
  const more = hidden > 0 && h(Text, { dimColor: true }, `… +${hidden} lines (ctrl+o to expand)`)
  const gutter = h(Box, { flexShrink: 0 }, h(Text, { dimColor: true }, "  ⎿  "))
  return h(Box, null, gutter, h(Box, { flexDirection: "column" }, shown, more)) as RenderElement
}

async function refreshStatus($: EngineInterface): Promise<void> {
  await loops.get(undefined)?.canRead
  statusText = (await ask({ kind: "status" })).text ?? ""
  $.ui.invalidate("ui.render")
}

/** Gives what a piece of work gives, or else the fallback. */
function orElse<T>(work: Promise<T>, fallback: T): Promise<T> {
  return work.catch(() => fallback)
}

let wantsLongCache = false
let hasOurLongCache = false
let isInteractive = false

/** One Claude Code may go from a conversation that a trial holds out to one that it does not. */
async function chooseCache($: EngineInterface): Promise<void> {
  if (!wantsLongCache) return
  await notePlace($)
  const isWanted = !(await ask({ kind: "trial" })).isHeldOut
  if (isWanted === hasOurLongCache) return
  if (!("deny" in (await $.env.set("CLAUDE_CODE_PROMPT_CACHE_TTL", isWanted ? "1h" : undefined)))) hasOurLongCache = isWanted
}

async function greet($: EngineInterface): Promise<Answer> {
  await notePlace($)
  ask = connect($)
  const hello = await ask({ kind: "hello", isStart: true })
  wantsLongCache = hello.wantsLongCache === true
  // Under any policy Claude Code keeps compactions from plugins, and would tell the model that a hook was skipped.
  const hasPolicy = Object.keys(await $.settings.read({ source: "policy" })).length > 0
  return { ...hello, hearsCompactions: hello.hearsCompactions && !hasPolicy }
}

export const register: Register = (on) => {
  void serveUninterrupted()

  on("session.start", async ($, e, next) => {
    const hello = await orElse(greet($), {})
    isInteractive = e.isInteractive
    // A resumed conversation has been drawn by now.
    drawn.clear()
    $.ui.invalidate("ui.render")

    if (hello.hearsCompactions) {
      on("session.compact", async ($, e, next) => {
        const pruned = await pruneInstead($, e)
        if (pruned) return pruned
        const { text } = await ask({ kind: "summary" }, e.agentId)
        const outcome = await next(text ? { ...e, instructions: [e.instructions, text].filter(Boolean).join("\n\n") } : e)
        if (outcome.skip === undefined && outcome.usage) void ask({ kind: "compaction", usage: outcome.usage }, e.agentId)
        if (outcome.skip === undefined && e.trigger !== "precompute") compacted.set(e.agentId, undefined)
        return outcome
      })
    }
    prunes = hello.hearsCompactions === true && hello.prunes === true
    if (prunes) {
      on("session.append", { door: ["prompt", "delivery", "attachment"] }, async ($, e, next) => {
        const content = await Promise.all(e.message.content.map((block) => orElse(noteOrStub(block, e.message.name, e.agentId), block)))
        const stored = await next(content.every((block, i) => block.text === e.message.content[i]?.text) ? e : { ...e, message: { ...e.message, content } })
        // A prompt may end a pause in which the cache has gone.
        if (e.message.type === "user" && !e.agentId) await orElse(notePlace($).then(() => compactIfDue($, undefined)), undefined)
        return stored
      })
      on("tool.check", { tool: ["Write", "Bash", "NotebookEdit"] }, (_, e, next) => {
        const reason = "That argument is a stub, which stands for a text of yours that was pruned. Write the real text, or read it from the file that the stub names."
        return copiesStub(e.input) ? { decision: "deny", reason } : next(e)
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
    await Promise.all([...loops.values()].map((loop) => loop.canRead))
    await ask({ kind: "end" })
    loops.clear()
    return next(e)
  })

  on("tool.offer", { tool: "Read", for: "list", agentId: /./ }, async (_, e, next) => {
    const offer = await next(e)
    hasRead.set(e.agentId, offer.isOffered)
    return offer
  })

  on("turn.step", async function* ($, e, next) {
    compacted.delete(e.agentId)
    if (e.index === 0 && !e.agentId) await orElse(chooseCache($), undefined)
    if (forced.delete(e.agentId)) await orElse(restoreThreshold($), undefined)
    // The request does not wait for this. The results do.
    const earlier = loops.get(e.agentId)?.canRead ?? Promise.resolve(false)
    const loop: Loop = { canRead: earlier.then((couldRead) => orElse(beginRequest($, e, couldRead), false)), calls: new Map() }
    loops.set(e.agentId, loop)
    const chunks = next(e)
    let step = await chunks.next()
    try {
      for (; !step.done; step = await chunks.next()) {
        const chunk = step.value
        if (chunk.kind === "tool") loop.calls.set(chunk.index, { id: chunk.id, name: chunk.name, json: "" })
        const call = chunk.kind === "input" && loop.calls.get(chunk.index)
        if (call) call.json += chunk.json
        yield chunk
      }
    } finally {
      if (!step.done) await chunks.return(undefined as never)
    }
    // Once this hook has returned, the question about originals would skip the plugin's own hook.
    await loop.canRead
    const { usage, answer } = step.value
    inBackground(loop, async () => {
      const { promptCache, rateLimits } = await $.session.usage()
      const cache = e.agentId ? {} : { cacheLife: promptCache?.ttl, hasOurLongCache, missCause: promptCache?.lastMissCauses?.join() }
      const endsTurn = isInteractive && !e.agentId && loop.calls.size === 0
      await ask({ kind: "response", usage, textBytes: answer.length, effort: String(e.effort ?? ""), endsTurn, limits: rateLimits, ...cache }, e.agentId)
    })
    loop.hasEnded = true
    if (hasAllResults(loop)) await orElse(compactIfDue($, e.agentId), undefined)
    return step.value
  })

  on("session.append", { door: "tool-result" }, async ($, e, next) => {
    const content: ApiContentBlock[] = []
    for (const block of e.message.content) {
      const patience = Math.max(0, next.budget.remainingMs - 2000)
      content.push(compacted.has(e.agentId) ? restore(block, e.agentId) : await orElse(shorten(block, e.agentId, patience), block))
    }
    const stored = await next(content.every((block, i) => block === e.message.content[i]) ? e : { ...e, message: { ...e.message, content } })
    if (hasAllResults(loops.get(e.agentId))) await orElse(compactIfDue($, e.agentId), undefined)
    return stored
  })

  on("tool.check", { tool: ["Read", "Grep"] }, async ($, e, next) => {
    const verdict = await next(e)
    return (await orElse(mayReadUnasked($, e.input, verdict), false)) ? { decision: "allow" } : verdict
  })

  on("ui.render", { component: "ToolGroup", props: { isExpanded: true } }, async (_, e, next) => {
    for (const call of e.props.calls) if (call.isErrored) failedInGroup.add(call.tool_use_id)
    return next(e)
  })

  on("ui.render", { component: "ToolUse", props: { tool: SHORTENED_TOOLS } }, async ($, e, next) => {
    const output = e.props.output === undefined ? undefined : await orElse(originalOutput($, e.props), undefined)
    if (output === undefined) return next(e)
    if (typeof output !== "string" || !e.props.isExpanded || !failedInGroup.has(e.props.tool_use_id)) {
      return next({ ...e, props: { ...e.props, output } })
    }
    const { Box, Text } = $.ui.resolve(e)
    const { command = JSON.stringify(e.props.input) } = e.props.input as { command?: unknown }
    const heading = h(Text, null, h(Text, { color: "error" }, "● "), h(Text, { bold: true }, e.props.tool), `(${printable(String(command))})`)
    return h(Box, { flexDirection: "column" }, heading, drawFailure({ Box, Text }, output, true)) as RenderElement
  })

  on("ui.render", { component: "ToolResult", props: { tool: SHORTENED_TOOLS } }, async ($, e, next) => {
    const output = await orElse(originalOutput($, e.props), undefined)
    if (output === undefined) return next(e)
    if (e.props.isErrored && typeof output === "string") return drawFailure($.ui.resolve(e), output, e.props.isExpanded)
    return next({ ...e, props: { ...e.props, output } })
  })
}
