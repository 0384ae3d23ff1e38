// Usage: node web/build.mjs OUTPUT.cpp
// Bundles the client, and writes its files, plain and compressed, as the source that apps/web/files.h declares.
import { readFileSync, writeFileSync } from "node:fs";
import { basename, extname } from "node:path";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";

const types = { ".css": "text/css", ".html": "text/html", ".js": "text/javascript", ".svg": "image/svg+xml" };

const { outputFiles } = await build({
  entryPoints: { app: "web/src/main.tsx", icon: "web/icon.svg" },
  entryNames: "[name]-[hash]",
  chunkNames: "part-[hash]",
  loader: { ".svg": "copy" },
  outdir: "/",
  write: false,
  bundle: true,
  splitting: true,
  minify: true,
  charset: "utf8",
  format: "esm",
  target: ["chrome123", "firefox121", "safari17.5"],
});

const files = new Map(outputFiles.map((file) => [basename(file.path), Buffer.from(file.contents)]));
const hashed = (stem, ending) => [...files.keys()].find((name) => name.startsWith(`${stem}-`) && name.endsWith(ending));
const page = readFileSync("web/index.html", "utf8").replace(/\b(app|icon)(\.\w+)"/g, (_, ...name) => {
  return `${hashed(name[0], name[1])}"`;
});
files.set("index.html", Buffer.from(page));

const octal = (byte) => `\\${byte.charCodeAt(0).toString(8).padStart(3, "0")}`;
const literal = (bytes) => `"${bytes.toString("latin1").replace(/[^ -~]|["\\?]/g, octal)}"sv`;
const entries = [...files].map(([name, bytes]) => {
  const path = name === "index.html" ? "/" : `/${name}`;
  const zipped = gzipSync(bytes, { level: 9 });
  return `{"${path}", "${types[extname(name)]}; charset=utf-8", ${literal(bytes)}, ${literal(zipped)}},`;
});

writeFileSync(
  process.argv[2],
  `#include "apps/web/files.h"
using namespace std::string_view_literals;
static constexpr dsh::web::File all[] = {
${entries.join("\n")}
};
std::span<const dsh::web::File> dsh::web::files() { return all; }
`,
);
