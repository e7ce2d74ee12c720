// Saves the running server's OpenAPI document, from which the types are generated.
import { writeFileSync } from "node:fs";

const { AMICUS_URL = "http://127.0.0.1:8471/", AMICUS_TOKEN } = process.env;
const response = await fetch(new URL("openapi.json", AMICUS_URL), {
  headers: { Authorization: `Bearer ${AMICUS_TOKEN}` },
});
if (!response.ok) throw new Error(await response.text());
writeFileSync("openapi.json", await response.text());
