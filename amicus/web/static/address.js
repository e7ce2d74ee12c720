// What is open is kept in the address, so it survives a reload and the Back button works.

/** Stands for the thread of a new chat, which is not stored until it has a message. */
export const NEW_CHAT = "";

export function current() {
  const fields = new URLSearchParams(location.hash.slice(1));
  return {
    view: ["profile", "usage"].find((name) => fields.has(name)) ?? "conversations",
    threadId: fields.has("new") ? NEW_CHAT : fields.get("thread") || null,
    messageId: fields.get("message") || null,
  };
}

export function ofThread(threadId) {
  return threadId === NEW_CHAT ? "#new" : `#${new URLSearchParams({ thread: threadId })}`;
}
