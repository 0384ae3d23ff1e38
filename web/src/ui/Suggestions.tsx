import type { ComponentChildren } from "preact";
import { useEffect } from "preact/hooks";

interface Props<T> {
  id: string;
  label: string;
  entries: readonly T[];
  chosen: number;
  onChoose(entry: T): void;
  children(entry: T): ComponentChildren;
}

/** A list for a text field that keeps the focus, and names `ID-INDEX` as its active descendant. */
export function Suggestions<T>({ id, label, entries, chosen, onChoose, children }: Props<T>) {
  useEffect(() => document.getElementById(`${id}-${chosen}`)?.scrollIntoView({ block: "nearest" }), [chosen]);
  return (
    <ul id={id} class="suggestions" role="listbox" aria-label={label} onMouseDown={(event) => event.preventDefault()}>
      {entries.map((entry, index) => (
        <li id={`${id}-${index}`} role="option" aria-selected={index === chosen} onClick={() => onChoose(entry)}>
          {children(entry)}
        </li>
      ))}
    </ul>
  );
}
