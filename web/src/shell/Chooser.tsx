// A dialog with a field, and a list of actions that follows it.
import { useState } from "preact/hooks";
import { Dialog } from "../ui/Dialog";
import { arrowTarget } from "../ui/hooks";
import { Icon } from "../ui/Icon";
import type { Action } from "../ui/Menu";
import { Suggestions } from "../ui/Suggestions";

interface Props {
  title: string;
  text: string;
  actions: Action[];
  onType(text: string): void;
  onChoose(action: Action): void;
}

export function Chooser({ title, text, actions, onType, onChoose }: Props) {
  const [highlight, setHighlight] = useState({ text, index: 0 });
  const chosen = Math.min(highlight.text === text ? highlight.index : 0, actions.length - 1);
  function onKeyDown(event: KeyboardEvent) {
    if (event.isComposing) return;
    setHighlight({ text, index: arrowTarget(event, chosen, actions.length) ?? Math.max(chosen, 0) });
    if (event.key !== "Enter" || !actions[chosen]) return;
    event.preventDefault();
    onChoose(actions[chosen]);
  }
  return (
    <Dialog title={title} class="chooser">
      <input
        role="combobox"
        aria-label={title}
        placeholder={title}
        aria-expanded
        aria-controls="choices"
        aria-activedescendant={chosen < 0 ? undefined : `choices-${chosen}`}
        autocomplete="off"
        spellcheck={false}
        value={text}
        onInput={(event) => onType(event.currentTarget.value)}
        onKeyDown={onKeyDown}
      />
      <Suggestions id="choices" label={title} entries={actions} chosen={chosen} onChoose={onChoose}>
        {({ icon, label, hint }) => [
          <Icon name={icon} />,
          <span class="name">{label}</span>,
          <span class="glimpse">{hint}</span>,
        ]}
      </Suggestions>
    </Dialog>
  );
}
