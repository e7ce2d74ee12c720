// What is open is kept in the address, so it survives a reload and the Back button works.

export function current() {
  const fields = new URLSearchParams(location.hash.slice(1));
  return {
    view: ["profile", "usage"].find((name) => fields.has(name)) ?? "conversations",
    threadId: fields.get("thread") || null,
    messageId: fields.get("message") || null,
  };
}

export function ofThread(threadId) {
  return threadId === null ? "#" : `#${new URLSearchParams({ thread: threadId })}`;
}
