// Loaded when the first piece of code is shown.
import type { RootContent } from "hast";
import { common, createLowlight } from "lowlight";
import type { ComponentChildren } from "preact";

const lowlight = createLowlight(common);

function draw(node: RootContent): ComponentChildren {
  if (node.type === "text") return node.value;
  return (
    node.type === "element" && (
      <span class={(node.properties.className as string[]).join(" ")}>{node.children.map(draw)}</span>
    )
  );
}

export const colour = (text: string, language: string): ComponentChildren =>
  lowlight.registered(language) ? lowlight.highlight(language, text).children.map(draw) : text;
