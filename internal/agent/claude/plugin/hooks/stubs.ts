// How a pruning's stubs go into Claude Code's history.
import type { ApiContentBlock, SessionMessage } from "claude-code"
import type { Stubs } from "./protocol"

const STUB_OPENING = "[everest: pruned as stale; "

/** These attachments go stale as a result does. Any other may hold instructions or the user's words. */
const NOTE_NAMES = ["edited_text_file", "task_reminder"]
const REMINDER = /^(?:<system-reminder>\n)?([^]*?)(?:\n<\/system-reminder>)?$/
/** All around a report stays: whose it is, and the warning that it is not the user's word. */
const REPORT = /^(?:<system-reminder>\n)?(?:\[SYSTEM NOTIFICATION[^]*?)?<task-notification>[^]*?<result>([^]*?)<\/result>/

/** Finds a note that Claude Code wrote in a block: a file's changes, its list of tasks, or a sub-agent's report. */
export function noteIn(block: ApiContentBlock, name: string | undefined): string | undefined {
  if (block.type !== "text") return undefined
  return (NOTE_NAMES.includes(name ?? "") ? REMINDER : REPORT).exec(String(block.text))?.[1]
}

/**
 * Gives the rows without their thinking, which would be void after a changed message, and with stubs in the calls.
 * Results are changed later, as Claude Code stores the rows again: a row that is built anew loses what is attached to it.
 */
export function withCallStubs(rows: readonly SessionMessage[], stubs: Stubs): SessionMessage[] {
  const kept = rows.filter((row) => row.role === "user" || row.text || row.toolUses.length > 0)
  const built: SessionMessage[] = []
  const unanswered = new Set<string>()
  for (let start = 0; start < kept.length; ) {
    const reply = runOf(kept, start, "assistant")
    const answers = runOf(kept, start + reply.length, "user")
    start += reply.length + answers.length
    const calls = reply.flatMap((row) => row.toolUses)
    const followsAnsweredCalls = unanswered.size === 0
    for (const call of calls) unanswered.add(call.tool_use_id)
    for (const result of answers.flatMap((row) => row.toolResults ?? [])) unanswered.delete(result.tool_use_id)
    // Claude Code joins the rows of one reply by an id that a new row lacks. So a reply is built only whole, and with its results behind it.
    const mayBuild = followsAnsweredCalls && unanswered.size === 0
    if (mayBuild && calls.some((call) => call.tool_use_id in stubs.arguments)) {
      const toolUses = calls.map(({ tool_use_id, tool, input }) => {
        const cut = stubs.arguments[tool_use_id]
        return { tool_use_id, tool, input: cut === undefined ? input : JSON.parse(cut) }
      })
      built.push({ role: "assistant", text: reply.flatMap((row) => row.text || []).join("\n\n"), toolUses }, ...answers)
    } else {
      built.push(...reply, ...answers)
    }
  }
  return built
}

function runOf(rows: SessionMessage[], start: number, role: SessionMessage["role"]): SessionMessage[] {
  let end = start
  while (rows[end]?.role === role) end++
  return rows.slice(start, end)
}

/** Keeps a result's pictures, and the reminders that Claude Code has put at its end. */
export function withResultStub(block: ApiContentBlock, stub: string): ApiContentBlock {
  if (!Array.isArray(block.content)) return { ...block, content: stub + trailingReminders(String(block.content)) }
  const reminders = block.content.map((part: ApiContentBlock) => (part.type === "text" ? trailingReminders(`\n${part.text}`) : "")).join("")
  const media = block.content.filter((part: ApiContentBlock) => part.type !== "text")
  return { ...block, content: [{ type: "text", text: stub + reminders }, ...media] }
}

function trailingReminders(text: string): string {
  let end = text.length
  while (text.slice(0, end).trimEnd().endsWith("</system-reminder>") && text.lastIndexOf("\n<system-reminder>", end - 1) >= 0) {
    end = text.lastIndexOf("\n<system-reminder>", end - 1)
  }
  return text.slice(end)
}

/** Whether the model has copied a stub from one of its earlier calls, as if that were what it had written. */
export function copiesStub(input: unknown): boolean {
  return Object.values(input ?? {}).some((value) => typeof value === "string" && value.startsWith(STUB_OPENING))
}
