/** How to start the helper. Everest fills this in when it writes the plugin. */
export const installation: { program: string; variables: Record<string, string> } = { program: "everest", variables: {} }
