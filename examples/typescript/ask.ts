// One question, as a backend would handle it, against `amicus serve --chats`:
//
//   npm ci && npm run build && npm start -- user-00001.db "Who wrote Romans?"
//
// Both scripts read AMICUS_TOKEN, and AMICUS_URL if the server is not at its default address.
import { randomUUID } from "node:crypto";
import createClient from "openapi-fetch";
import type { paths } from "./amicus.js";

const [key, question] = process.argv.slice(2);
if (!key || !question) throw new Error("usage: npm start -- KEY QUESTION");

const amicus = createClient<paths>({
  baseUrl: process.env.AMICUS_URL ?? "http://127.0.0.1:8471/",
  headers: { Authorization: `Bearer ${process.env.AMICUS_TOKEN}` },
});
const user = { path: { key } };

type Result<T> = { data?: T; error?: { error: string }; response: Response };

async function ok<T>(call: Promise<Result<T>>): Promise<T> {
  const { data, error, response } = await call;
  if (!response.ok) throw new Error(error?.error ?? `HTTP ${response.status}`);
  return data as T; // A 204 has none.
}

// Call your model here, with `profile` in its system prompt.
async function askModel(profile: string, question: string): Promise<string> {
  return `A model would answer "${question}" here, knowing this: ${profile}`;
}

async function answer(question: string): Promise<string> {
  const profile = await ok(amicus.GET("/v1/users/{key}/profile", { params: user }));
  const reply = await askModel(profile.prose, question);

  const { thread_id } = await ok(amicus.POST("/v1/users/{key}/threads", { params: user }));
  for (const [role, content] of [["user", question], ["assistant", reply]] as const) {
    await ok(
      amicus.POST("/v1/users/{key}/threads/{thread_id}/messages", {
        params: { path: { key, thread_id } },
        body: { role, content, message_id: randomUUID() }, // With an id, a retry is harmless.
      }),
    );
  }
  return reply;
}

// Count the query first. If the month's are used up, this fails with 429.
const { day, remaining } = await ok(
  amicus.POST("/v1/users/{key}/usage", { params: user, body: { monthly_limit: 300 } }),
);
try {
  console.log(await answer(question));
  console.log(`Queries left this month: ${remaining}`);
} catch (error) {
  await ok(amicus.POST("/v1/users/{key}/usage/refund", { params: user, body: { day } }));
  throw error;
}

// A settings screen hides a section like this.
const { prose } = await ok(
  amicus.PUT("/v1/users/{key}/profile/sections/{name}", {
    params: { path: { key, name: "position" } },
    body: { hidden: true },
  }),
);
console.log(`With the position hidden: ${prose}`);

// Its "Clear profile" button. The next request makes a new one, with the section still hidden.
await ok(amicus.DELETE("/v1/users/{key}/profile", { params: user }));
