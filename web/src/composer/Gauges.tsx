import { count, money, percent } from "../format";
import { t } from "../i18n";
import type { ShownSession } from "../state/session";

export function Gauges({ session }: { session: ShownSession }) {
  const { contextTokens = 0, contextWindow } = session.overview.value ?? {};
  const cost = session.stats.value?.total.cost;
  const share = contextWindow ? Math.min(1, contextTokens / contextWindow) : 0;
  const detail = t("{0} of {1} tokens", count(contextTokens), contextWindow ? count(contextWindow) : "?");
  return (
    <>
      {cost !== undefined && (
        <span class="gauge" title={t("Cost")}>
          {t("Cost")} {money(cost)}
        </span>
      )}
      {contextTokens > 0 && (
        <span
          class={share > 0.8 ? "gauge high" : "gauge"}
          role="meter"
          aria-label={t("Context")}
          aria-valuenow={Math.round(share * 100)}
          aria-valuetext={detail}
          title={detail}
        >
          <svg viewBox="0 0 16 16" aria-hidden="true">
            <circle cx="8" cy="8" r="6" />
            <circle cx="8" cy="8" r="6" pathLength="1" stroke-dasharray={`${share} 1`} />
          </svg>
          {contextWindow ? percent(share) : count(contextTokens)}
        </span>
      )}
    </>
  );
}
