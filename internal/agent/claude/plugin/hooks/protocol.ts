// What the plugin asks its helper, one line of JSON each. helper.go has the other side.
import type { ApiMessage, ModelUsage, SessionRateLimit } from "claude-code"

/** Where a question comes from. `loop` is a sub-agent's id. */
export type Place = { session: string; project: string; transcript: string; loop?: string }

export type OpeningPiece = { part: "instructions" | "tool_definitions"; server?: string; skill?: string; tool?: string; tokens: number }

export type ResponseFacts = {
  textBytes: number
  cacheLife: string
  hasOurLongCache: boolean
  missCause: string
  effort: string
  /** Whether a person at the terminal is now to type. */
  endsTurn: boolean
  limits: SessionRateLimit[]
}

/** What is to stand for some results, and for some calls' arguments (in JSON), by the calls' ids. `last` is the newest such result's. */
export type Stubs = { results: Record<string, string>; arguments: Record<string, string>; last: string }

export type Question =
  | { kind: "hello"; isStart?: boolean }
  | { kind: "status" | "summary" | "end" }
  // Whether a trial holds this conversation out.
  | { kind: "trial" }
  // A request is about to go. The helper may want its history first, which comes in parts.
  | { kind: "request"; index: number; messageCount: number }
  | { kind: "history"; opening: OpeningPiece[]; compactsAt?: number; isSent: boolean }
  // "news" are calls of tools, and then a result. That may be replaced only if the plugin waits for it, with some patience.
  | { kind: "part" | "news"; messages: ApiMessage[]; canRead?: boolean; patience?: number }
  | ({ kind: "response" | "compaction"; usage?: ModelUsage | null } & Partial<ResponseFacts>)
  // Whether a pruning is ready, and then its stubs. The helper may want the history first.
  | { kind: "due" | "prune"; canRead?: boolean; noteBytes?: number; inPlaceOfSummary?: boolean }
  // The stub for a note of Claude Code's that came before a pruned call.
  | { kind: "note"; note: string; call: string }
  // The content that a call's result had before it was replaced.
  | { kind: "original"; call: string }
  // Whether a path is that of an original which this project may read.
  | { kind: "open"; path: string }

/** An answer with no field changes nothing. That is also what any failure gives. */
export type Answer = {
  /** Set by the plugin, if Claude Code would not pass the question on. */
  isRefused?: boolean
  sampleOriginal?: string
  showsStatus?: boolean
  hearsCompactions?: boolean
  wantsLongCache?: boolean
  prunes?: boolean
  isHeldOut?: boolean
  isDue?: boolean
  stubs?: Stubs
  wantsHistory?: boolean
  content?: unknown
  isOpen?: boolean
  text?: string
}
