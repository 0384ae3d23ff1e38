import { useState } from "preact/hooks";
import { t } from "../i18n";
import { retryNow } from "../state/connection";
import { offerSecret } from "../state/sign-in";
import { Form, Problem } from "../ui/parts";

export function SignIn() {
  const [wasRefused, setRefused] = useState(false);
  function submit({ address = "" }) {
    offerSecret(address);
    retryNow();
    setTimeout(() => setRefused(true), 1000); // If it was right, this page has gone by then.
  }
  return (
    <main class="centred">
      <Form class="stack sign-in" onSubmit={submit}>
        <h1>{t("Sign in")}</h1>
        <p class="quiet">{t("Open the address that dsh web printed in your terminal, or paste it here.")}</p>
        <input name="address" type="password" aria-label={t("Sign-in address")} autocomplete="off" required autofocus />
        <Problem
          text={
            !isSecureContext
              ? t("Away from this machine, the app needs HTTPS.")
              : wasRefused
                ? t("That is not this server's secret.")
                : ""
          }
        />
        <button class="button primary">{t("Sign in")}</button>
      </Form>
    </main>
  );
}
