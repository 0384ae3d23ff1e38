// An approval, a question or a plan to review. It never takes the focus, so text typed ahead cannot answer it.
import { useEffect, useState } from "preact/hooks";
import type { Answer, Question } from "../api";
import { recordOf, revealed, words } from "../format";
import { t, translated } from "../i18n";
import { Markdown } from "../markdown/Markdown";
import type { Ask, AskOf } from "../state/asks";
import { hrefOf } from "../state/route";
import { Diff, linesOfChange } from "../ui/Diff";
import { Icon } from "../ui/Icon";
import { keyName } from "../shell/shortcuts";
import { cardOf } from "./ToolCard";

// A click that was meant for what stood here before must not land on a button.
const armingMs = 400;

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
      {subject && <pre class={params.host ? "" : "exact"}>{revealed(subject)}</pre>}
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

function PlanReview({ plan, answer }: { plan: Question; answer: AskOf<"user-question/ask">["answer"] }) {
  const [custom, setCustom] = useState("");
  const choose = (index: number) =>
    answer({ answers: [{ id: plan.id, selected: [plan.options?.[index]?.label ?? ""], custom }] });
  return (
    <>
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
        onInput={(event) => setCustom(event.currentTarget.value)}
      />
      <div class="buttons">
        <button class="button primary" aria-keyshortcuts="y" disabled={custom !== ""} onClick={() => choose(0)}>
          {t("Approve")}
        </button>
        <button class="button" aria-keyshortcuts="n" onClick={() => choose(1)}>
          {t("Keep planning")}
        </button>
      </div>
    </>
  );
}

function OneQuestion({
  question,
  answer,
  onChange,
}: {
  question: Question;
  answer: Answer;
  onChange(answer: Answer): void;
}) {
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

function Questions({ params: { questions }, answer }: AskOf<"user-question/ask">) {
  const [answers, setAnswers] = useState<Answer[]>(questions.map(({ id }) => ({ id })));
  if (questions[0]?.id === "plan-review") return <PlanReview plan={questions[0]} answer={answer} />;
  return (
    <>
      <div class="stack questions">
        {questions.map((question, index) => (
          <OneQuestion
            question={question}
            answer={answers[index] ?? question}
            onChange={(changed) => setAnswers(answers.with(index, changed))}
          />
        ))}
      </div>
      <div class="buttons">
        <button class="button primary" onClick={() => answer({ answers })}>
          {t("Answer")}
        </button>
        <button class="button" onClick={() => answer({ cancelled: true })}>
          {t("Skip")}
        </button>
      </div>
    </>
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
  const { subagent } = ask.params;
  return (
    <section class="ask" aria-label={t("The agent needs you")} tabIndex={-1} onKeyDown={pressByKey}>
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
