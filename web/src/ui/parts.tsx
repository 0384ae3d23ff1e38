// Small pieces that many screens share.
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { count } from "../format";
import { t } from "../i18n";
import { attempt } from "../state/toasts";
import { Icon, IconButton } from "./Icon";

export const Problem = ({ text }: { text?: string }) =>
  text ? (
    <p class="problem" role="alert">
      {text}
    </p>
  ) : null;

export const Empty = ({ children }: { children: ComponentChildren }) => <p class="empty">{children}</p>;

/** Its content is made only while it is open. It follows `isOpen` until the person has chosen. */
export function Fold(props: {
  class?: string;
  summary: ComponentChildren;
  isOpen?: boolean;
  children: () => ComponentChildren;
}) {
  const [chosen, choose] = useState<boolean>();
  const isOpen = chosen ?? props.isOpen ?? false;
  return (
    <div class={`fold ${props.class ?? ""}`}>
      <button type="button" class="summary" aria-expanded={isOpen} onClick={() => choose(!isOpen)}>
        {props.summary}
        <Icon name="chevron" />
      </button>
      {isOpen && <div class="folded">{props.children()}</div>}
    </div>
  );
}

/** Shows `step` of `total` at first, and ten times as many with each click. */
export function useShare(total: number, step: number): [number, ComponentChildren] {
  const [share, setShare] = useState(step);
  const more = total > share && (
    <button type="button" class="more" onClick={() => setShare(share * 10)}>
      {t("Show more ({0} left)", count(total - share))}
    </button>
  );
  return [share, more];
}

export function Plain({ text }: { text: string }) {
  const [share, more] = useShare(text.length, 12_000);
  return (
    <>
      <pre class="plain" tabIndex={0}>
        {text.slice(0, share)}
      </pre>
      {more}
    </>
  );
}

export function CopyButton({ text }: { text(): string }) {
  const [isCopied, setCopied] = useState(false);
  async function copy() {
    setCopied(await attempt(navigator.clipboard.writeText(text())));
    setTimeout(() => setCopied(false), 1500);
  }
  return <IconButton icon={isCopied ? "check" : "copy"} label={t("Copy")} onClick={copy} />;
}

export type Option = readonly [value: string, label: string];

interface SelectProps {
  label: string;
  value: string;
  options: readonly Option[];
  class?: string;
  disabled?: boolean;
  onChoose(value: string): unknown;
  /** The person is about to look at the options. */
  onReach?(): void;
}

/** It shows `value`, never a choice that was then refused. */
export function Select({ label, value, options, onChoose, onReach, ...rest }: SelectProps) {
  const all: readonly Option[] = options.some(([known]) => known === value)
    ? options
    : [[value, value || label], ...options];
  return (
    <select
      {...rest}
      aria-label={label}
      title={label}
      value={value}
      onFocus={onReach}
      onPointerDown={onReach}
      onChange={({ currentTarget }) => {
        const chosen = currentTarget.value;
        currentTarget.value = value;
        onChoose(chosen);
      }}
    >
      {all.map(([known, name]) => (
        <option key={known} value={known}>
          {name}
        </option>
      ))}
    </select>
  );
}

export function Form(props: {
  class?: string;
  onSubmit(fields: Record<string, string>, form: HTMLFormElement): unknown;
  children: ComponentChildren;
}) {
  return (
    <form
      class={props.class}
      onSubmit={(event) => {
        event.preventDefault();
        props.onSubmit(
          Object.fromEntries(new FormData(event.currentTarget)) as Record<string, string>,
          event.currentTarget,
        );
      }}
    >
      {props.children}
    </form>
  );
}

export function Tabs(props: { label: string; tabs: readonly Option[]; current: string; onChoose(tab: string): void }) {
  return (
    <nav class="tabs" aria-label={props.label}>
      {props.tabs.map(([tab, name]) => (
        <button key={tab} type="button" aria-current={tab === props.current} onClick={() => props.onChoose(tab)}>
          {name}
        </button>
      ))}
    </nav>
  );
}
