// What is open is kept in the address, so it survives a reload and the Back button works.

/** Stands for the thread of a new chat, which gets its id with its first message. */
export const NEW_CHAT = "";

export function current() {
  const fields = new URLSearchParams(location.hash.slice(1));
  return {
    view: ["profile", "usage"].find((name) => fields.has(name)) ?? "conversations",
    threadId: fields.get("thread") || (fields.has("new") ? NEW_CHAT : null),
    isNewChat: fields.has("new"), // Its thread may not be stored yet.
    messageId: fields.get("message") || null,
  };
}

export function ofThread(threadId) {
  return threadId === NEW_CHAT ? "#new" : `#${new URLSearchParams({ thread: threadId })}`;
}

export function ofNewChat(threadId) {
  return `${ofThread(threadId)}&new`;
}
