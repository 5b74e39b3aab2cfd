// What the plugin asks its helper, one line of JSON each. helper.go has the other side.
import type { ApiMessage, ModelUsage, SessionRateLimit } from "claude-code"

/** Where a question comes from. `loop` is a sub-agent's id. */
export type Place = { session: string; project: string; transcript: string; loop?: string }

export type OpeningPiece = { part: "instructions" | "tool_definitions"; server?: string; tokens: number }

export type Question =
  | { kind: "hello" | "status" | "summary" | "end" }
  // A request is about to go. The helper may want its history first, which comes in parts.
  | { kind: "request"; index: number; messageCount: number }
  | { kind: "history"; opening: OpeningPiece[] }
  // "news" are calls of tools, and then a result. That may be replaced only if the plugin waits for it, with some patience.
  | { kind: "part" | "news"; messages: ApiMessage[]; canRead?: boolean; patience?: number }
  | { kind: "response" | "compaction"; usage?: ModelUsage | null; textBytes?: number; cacheLife?: string; limits?: SessionRateLimit[] }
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
  wantsHistory?: boolean
  content?: unknown
  isOpen?: boolean
  text?: string
}
