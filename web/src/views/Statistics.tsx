import type { Reply } from "../api";
import { count, duration, money, percent, promptTokens } from "../format";
import { t } from "../i18n";
import { hrefOf } from "../state/route";
import type { ShownSession } from "../state/session";

type Figures = Reply<"session/stats">["total"];

const known = (value: number | undefined, show: (value: number) => string) => (value === undefined ? "–" : show(value));

const measures = (figures: Figures): [string, string][] => [
  [t("Requests"), count(figures.requests)],
  [t("Time to first token"), known(figures.firstTokenMs, duration)],
  [t("Tokens a second"), known(figures.tokensPerSecond, (speed) => count(Math.round(speed)))],
  [t("Input tokens"), count(promptTokens(figures))],
  [t("Output tokens"), count(figures.outputTokens)],
  [t("Cache hits"), known(figures.cacheHitRate, percent)],
  [t("Cost"), known(figures.cost, money)],
];

export function Statistics({ session }: { session: ShownSession }) {
  const stats = session.stats.value;
  if (!stats) return null;
  const tiles = [[t("Turns"), count(stats.turns)], [t("Tool calls"), count(stats.toolCalls)], ...measures(stats.total)];
  return (
    <div class="page">
      <div class="column wide stack">
        <dl class="tiles">
          {tiles.map(([name, value]) => (
            <div class="card">
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ))}
        </dl>
        <div class="table figures" tabIndex={0}>
          <table>
            <thead>
              <tr>
                <th>{t("Model")}</th>
                {measures(stats.total).map(([name]) => (
                  <th>{name}</th>
                ))}
              </tr>
            </thead>
            <tbody>
              {stats.models.map((figures) => (
                <tr>
                  <td>{`${figures.provider}/${figures.model}`}</td>
                  {measures(figures).map(([, value]) => (
                    <td>{value}</td>
                  ))}
                </tr>
              ))}
            </tbody>
          </table>
        </div>
        {!!stats.unpriced?.length && (
          <p class="quiet">
            {t("The cost leaves out {0}, which has no price.", stats.unpriced.join(", "))}{" "}
            <a href={hrefOf({ page: "settings", subject: "providers" })}>{t("Set prices")}</a>
          </p>
        )}
      </div>
    </div>
  );
}
