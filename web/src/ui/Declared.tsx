// Shows a value in the layout that a plugin has declared for it.
import type { Layout } from "../api";
import { isRecord, parsed, pretty, words } from "../format";
import { Markdown } from "../markdown/Markdown";
import { Plain, useShare } from "./parts";

function Table({ rows }: { rows: Record<string, unknown>[] }) {
  const [share, more] = useShare(rows.length, 200);
  const shown = rows.slice(0, share);
  const columns = [...new Set(shown.flatMap(Object.keys))];
  return (
    <div class="table" tabIndex={0}>
      <table>
        <thead>
          <tr>
            {columns.map((column) => (
              <th>{column}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {shown.map((row) => (
            <tr>
              {columns.map((column) => (
                <td>{words(row[column])}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {more}
    </div>
  );
}

export function Declared({ layout = "text", value }: { layout?: Layout; value: unknown }) {
  if (layout === "markdown") return <Markdown text={pretty(value)} />;
  const data = layout !== "text" && typeof value === "string" ? parsed(value) : value;
  return layout === "table" && Array.isArray(data) && data.every(isRecord) ? (
    <Table rows={data} />
  ) : (
    <Plain text={pretty(data)} />
  );
}
