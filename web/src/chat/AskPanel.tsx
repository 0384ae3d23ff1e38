// An approval, a question or a plan to review. It never takes the focus, so text typed ahead cannot answer it.
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Answer, Question } from "../api";
import { focusComposer } from "../composer/Composer";
import { draftOf, saveDraft } from "../composer/drafts";
import { parsed, recordOf, revealed, words } from "../format";
import { t, translated } from "../i18n";
import { Markdown } from "../markdown/Markdown";
import type { Ask, AskOf } from "../state/asks";
import { hrefOf } from "../state/route";
import { Diff, linesOfChange } from "../ui/Diff";
import { Icon } from "../ui/Icon";
import { Form } from "../ui/parts";
import { keyName } from "../shell/shortcuts";
import { cardOf } from "./ToolCard";

// A click that was meant for what stood here before must not land on a button.
const armingMs = 400;

/** Padding could push the end of a command out of sight. */
const unpadded = (text: string) =>
  text.replace(/\s{4,}/g, (gap) =>
    gap.length > 80 || gap.split("\n").length > 4
      ? ` ⟨${t("{0} blanks", gap.length)}⟩${gap.includes("\n") ? "\n" : " "}`
      : gap,
  );

function Particulars({ params }: AskOf<"approval/request">) {
  const args = recordOf(params.arguments);
  const card = cardOf(params.toolName, args);
  const subject = params.diff?.path ?? words(args[card.subject ?? ""]);
  const shown = [
    card.subject,
    "justification",
    "sandbox_permissions",
    ...(params.diff ? [card.before, card.after] : []),
  ];
  const others = Object.entries(args).filter(([name]) => !shown.includes(name));
  const visible = (text = "") => revealed(text.replaceAll("\r\n", "\n"));
  return (
    <div class="particulars" tabIndex={0}>
      {params.host && <pre class="exact">{revealed(params.host)}</pre>}
      {subject && <pre class={params.host ? "" : "exact"}>{unpadded(revealed(subject))}</pre>}
      {params.diff && <Diff lines={linesOfChange(visible(params.diff.oldText), visible(params.diff.newText))} />}
      {others.map(([name, value]) => (
        <pre class="quiet">{revealed(`${name}: ${words(value)}`)}</pre>
      ))}
    </div>
  );
}

function Approval(ask: AskOf<"approval/request">) {
  const { params, answer } = ask;
  const title = params.host
    ? t("Allow this connection?")
    : params.sandbox
      ? t("Allow {0} with {1}?", params.toolName, translated(params.sandbox))
      : t("Allow {0}?", params.toolName);
  return (
    <>
      <h2>
        <Icon name="shield" />
        {title}
      </h2>
      <p class="reason">{revealed(params.reason)}</p>
      <Particulars {...ask} />
      {params.offers?.[0] && (
        <p class="quiet rule">
          {t("A lasting answer adds the rule")} <code>{revealed(params.offers[0].rule)}</code>
        </p>
      )}
      <div class="buttons">
        <button class="button primary" aria-keyshortcuts="y" onClick={() => answer({ outcome: "allowed-once" })}>
          {t("Allow once")}
        </button>
        {params.offers?.map(({ remember, rule }) => (
          <button
            class="button"
            title={rule}
            aria-keyshortcuts={remember === "session" ? "s" : "a"}
            onClick={() => answer({ outcome: "allowed-once", remember })}
          >
            {remember === "session" ? t("For this session") : t("Always in this project")}
          </button>
        ))}
        <button class="button" aria-keyshortcuts="n" onClick={() => answer({ outcome: "rejected" })}>
          {t("Deny")}
        </button>
      </div>
    </>
  );
}

interface Answering {
  question: Question;
  answer: Answer;
  onChange(answer: Answer): void;
}

function PlanReview({ question: plan, answer, onChange, onSend }: Answering & { onSend(answer: Answer): void }) {
  const custom = answer.custom ?? "";
  const choose = (index: number) => onSend({ id: plan.id, selected: [plan.options?.[index]?.label ?? ""], custom });
  return (
    <Form class="stack" onSubmit={() => custom && choose(1)}>
      <h2>
        <Icon name="switch_mode" />
        {t("Carry out this plan?")}
      </h2>
      <div class="particulars" tabIndex={0}>
        <Markdown text={plan.detail ?? ""} />
      </div>
      <input
        aria-label={t("What should change?")}
        placeholder={t("What should change?")}
        value={custom}
        onInput={(event) => onChange({ ...answer, custom: event.currentTarget.value })}
      />
      <div class="buttons">
        <button
          type="button"
          class="button primary"
          aria-keyshortcuts="y"
          disabled={custom !== ""}
          onClick={() => choose(0)}
        >
          {t("Approve")}
        </button>
        <button type="button" class="button" aria-keyshortcuts="n" onClick={() => choose(1)}>
          {t("Keep planning")}
        </button>
      </div>
    </Form>
  );
}

function OneQuestion({ question, answer, onChange }: Answering) {
  const selected = answer.selected ?? [];
  function toggle(label: string, isOn: boolean) {
    const others = question.multiSelect ? selected.filter((other) => other !== label) : [];
    onChange({ ...answer, selected: isOn ? [...others, label] : others });
  }
  return (
    <fieldset>
      <legend>
        {question.header && <span class="badge">{question.header}</span>} {question.question}
      </legend>
      {question.detail && <Markdown text={question.detail} />}
      {question.options?.map(({ label, description }) => (
        <label class="choice">
          <input
            type={question.multiSelect ? "checkbox" : "radio"}
            name={question.id}
            checked={selected.includes(label)}
            onChange={(event) => toggle(label, event.currentTarget.checked)}
          />
          <span>
            {label} <span class="quiet">{description}</span>
          </span>
        </label>
      ))}
      <input
        aria-label={t("Your own answer")}
        placeholder={t("Your own answer")}
        value={answer.custom ?? ""}
        onInput={(event) => onChange({ ...answer, custom: event.currentTarget.value })}
      />
    </fieldset>
  );
}

/** Half-given answers are a draft, named after the questions, since each connection is asked under a new id. */
function Questions({ params: { sessionId, questions }, answer }: AskOf<"user-question/ask">) {
  const key = words([sessionId, questions.map(({ id, question, options }) => [id, question, options])]);
  const answers = (parsed(draftOf(key).value.text) || questions.map(({ id }) => ({ id }))) as Answer[];
  const answering = (question: Question, index: number): Answering => ({
    question,
    answer: answers[index] ?? { id: question.id },
    onChange: (changed) => saveDraft(key, { text: words(answers.with(index, changed)) }),
  });
  const send: typeof answer = (result) => {
    answer(result);
    saveDraft(key, { text: "" });
  };
  /** Enter sends only once every question has its answer. */
  function moveOn(event: KeyboardEvent) {
    const open = answers.findIndex(({ selected, custom }) => !selected?.length && !custom);
    if (event.key !== "Enter" || event.isComposing || !(event.target instanceof HTMLInputElement) || open < 0) return;
    event.preventDefault();
    (event.currentTarget as HTMLElement).children[open]?.querySelector("input")?.focus();
  }
  if (questions[0]?.id === "plan-review")
    return <PlanReview {...answering(questions[0], 0)} onSend={(given) => send({ answers: [given] })} />;
  return (
    <Form class="stack" onSubmit={() => send({ answers })}>
      <div class="stack questions" onKeyDown={moveOn}>
        {questions.map((question, index) => (
          <OneQuestion {...answering(question, index)} />
        ))}
      </div>
      <div class="buttons">
        <button class="button primary">{t("Answer")}</button>
        <button type="button" class="button" onClick={() => send({ cancelled: true })}>
          {t("Skip")}
        </button>
      </div>
    </Form>
  );
}

function pressByKey(event: KeyboardEvent) {
  if (event.target instanceof HTMLInputElement || event.ctrlKey || event.metaKey || event.altKey || event.repeat)
    return;
  const buttons = [...(event.currentTarget as HTMLElement).querySelectorAll("button")];
  buttons.find((button) => button.getAttribute("aria-keyshortcuts") === event.key)?.click();
}

export function AskPanel({ ask }: { ask: Ask }) {
  const [isArmed, setArmed] = useState(false);
  useEffect(() => void setTimeout(() => setArmed(true), armingMs), []);
  // The focus would be left nowhere.
  const panel = useRef<HTMLElement>(null);
  useLayoutEffect(() => {
    const shown = panel.current;
    return () => void (shown?.matches(":focus-within") && focusComposer());
  }, []);
  const { subagent } = ask.params;
  return (
    <section ref={panel} class="ask" aria-label={t("The agent needs you")} tabIndex={-1} onKeyDown={pressByKey}>
      <kbd title={t("Go to the request")}>{keyName(".")}</kbd>
      <fieldset class="stack" disabled={!isArmed}>
        {subagent && (
          <a class="asker" href={hrefOf({ page: "session", subject: subagent.sessionId })}>
            {t("From the subagent “{0}”", revealed(subagent.label))}
          </a>
        )}
        {ask.method === "approval/request" ? <Approval {...ask} /> : <Questions {...ask} />}
      </fieldset>
    </section>
  );
}
