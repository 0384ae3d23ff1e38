// Remembered approvals are rules, beside those that the person wrote.
import { useState } from "preact/hooks";
import { t } from "../i18n";
import { activity, sessions, settingsVersion, shortPath, workspaces } from "../state/catalog";
import { call } from "../state/connection";
import { useLoaded, useWork } from "../ui/hooks";
import { IconButton } from "../ui/Icon";
import { Form, Problem, Select } from "../ui/parts";

function Shelf({ title, where, cwd, ofSession }: { title: string; where: string; cwd: string; ofSession?: string }) {
  const listed = useLoaded(() => call("rule/list", { cwd, ofSession }), [cwd, ofSession, settingsVersion.value]);
  const rules = listed.value?.rules[where] ?? [];
  const work = useWork();
  async function change(method: "rule/add" | "rule/remove", rule: string, form?: HTMLFormElement) {
    await call(method, { cwd, ofSession, where, rule });
    form?.reset();
    settingsVersion.value++;
  }
  if (ofSession && rules.length === 0) return null;
  return (
    <section class="card stack" aria-label={title}>
      <h3>{title}</h3>
      {rules.map((rule) => (
        <div class="row">
          <p>
            <code>{rule}</code>
          </p>
          <IconButton
            icon="trash"
            label={t("Remove {0}", rule)}
            onClick={() => work.run(() => change("rule/remove", rule))}
          />
        </div>
      ))}
      <Form class="row" onSubmit={({ rule = "" }, form) => work.run(() => change("rule/add", rule, form))}>
        <input
          name="rule"
          class="mono"
          aria-label={t("New rule")}
          placeholder="deny: {command: git push}"
          autocomplete="off"
          required
        />
        <button class="button">{t("Add")}</button>
      </Form>
      <Problem text={work.error ?? listed.error} />
    </section>
  );
}

export function Rules() {
  const [chosen, choose] = useState<string>();
  const cwd = chosen ?? workspaces.value[0];
  if (!cwd) return null;
  const open = sessions.value.filter((session) => session.cwd === cwd && activity.value.has(session.sessionId));
  return (
    <>
      <h2>{t("Remembered approvals and rules")}</h2>
      <p class="quiet">{t("Deny wins, then ask, then allow. A call that no rule covers runs in the sandbox.")}</p>
      <Select
        label={t("Workspace")}
        value={cwd}
        options={workspaces.value.map((path) => [path, shortPath(path)])}
        onChoose={choose}
      />
      <Shelf title={t("This project")} where="project" cwd={cwd} />
      <Shelf title={t("All projects")} where="user" cwd={cwd} />
      {open.map(({ sessionId, title }) => (
        <Shelf key={sessionId} title={t("The session “{0}”", title)} where="session" cwd={cwd} ofSession={sessionId} />
      ))}
    </>
  );
}
