// Claude Code gives a hook up when the user presses Esc, or when a row changes while it is being drawn. It then cuts short
// every call that the hook has begun, even through a promise that others share. Work that must end is started from here instead.

const waiting: (() => void)[] = []
let wake = (): void => {}

/** Runs as long as the plugin does. It must be called outside any hook, since all that it starts belongs to its caller. */
export async function serveUninterrupted(): Promise<never> {
  for (;;) {
    while (waiting.length > 0) waiting.shift()?.()
    await new Promise<void>((resolve) => (wake = resolve))
  }
}

/** Does some work that goes on when the calling hook is given up. Pieces of work start in the order of the calls. */
export function uninterrupted<T>(work: () => Promise<T>): Promise<T> {
  return new Promise<T>((resolve) => {
    const rejectingInsteadOfThrowing = async (): Promise<T> => work()
    waiting.push(() => resolve(rejectingInsteadOfThrowing()))
    wake()
  })
}
