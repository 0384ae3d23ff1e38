// Strokes on a grid of 16.
const paths = {
  agents: "M6 2h4v3H6zM1.5 11h4v3h-4zM10.5 11h4v3h-4zM8 5v3M3.5 11V8h9v3",
  archive: "M2 3h12v3H2zM3 6v7h10V6M6.5 9h3",
  back: "M13 8H3M7 4 3 8l4 4",
  check: "m3 8.5 3.5 3.5L13 4.5",
  chevron: "m6 4 4 4-4 4",
  close: "m4 4 8 8M12 4l-8 8",
  copy: "M5.5 5.5h8v8h-8zM10.5 5.5v-3h-8v8h3",
  down: "M8 3v10M4 9l4 4 4-4",
  download: "M8 2v8M5 7l3 3 3-3M3 13.5h10",
  edit: "m2.5 13.5.7-3L11 2.7 13.3 5l-7.8 7.8zM9.5 4.2l2.3 2.3",
  execute: "m3 4.5 3.5 3.5L3 11.5M8.5 12H13",
  fetch: "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2zM2 8h12M8 2c-3.2 3.4-3.2 8.6 0 12 3.2-3.4 3.2-8.6 0-12",
  folder: "M2 3.5h4.2L7.5 5H14v7.5H2z",
  fork: "M4.5 2.5v11M11.5 2.5v2c0 3-7 2.5-7 6",
  goal: "M4 14V2.5h8.5L10.5 5.5l2 3H4",
  image: "M2 3h12v10H2zM2 11l3.5-3.5L9 11l2-2 3 3M10.5 6h.01",
  key: "M5.5 7.5a3 3 0 1 0 0 6 3 3 0 0 0 0-6zM7.7 8.3 13.5 2.5M11 5l2 2",
  menu: "M2 3h12v10H2zM6 3v10",
  more: "M3.3 8a.4.4 0 1 0 0 .01M8.4 8a.4.4 0 1 0 0 .01M13.5 8a.4.4 0 1 0 0 .01",
  other: "m8 2 5.2 3v6L8 14l-5.2-3V5zM8 8v6M8 8l5.2-3M8 8 2.8 5",
  play: "M4.5 3v10L13 8z",
  plus: "M8 3v10M3 8h10",
  read: "M3.5 2h6l3 3v9h-9zM6 8h4M6 11h4",
  rewind: "M3 3v3.5h3.5M3.3 6.3A5.2 5.2 0 1 1 3.2 10",
  search: "M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9zM10.3 10.3l3.2 3.2",
  server: "M2.5 3h11v4h-11zM2.5 9h11v4h-11zM5 5h.01M5 11h.01",
  settings:
    "M2 5h7M12 5h2M2 11h2M7 11h7M10.5 3.5a1.5 1.5 0 1 0 0 3 1.5 1.5 0 0 0 0-3zM5.5 9.5a1.5 1.5 0 1 0 0 3 1.5 1.5 0 0 0 0-3z",
  shield: "M8 2l5 1.8V8c0 3-2.2 5-5 6-2.8-1-5-3-5-6V3.8z",
  stop: "M4.5 4.5h7v7h-7z",
  switch_mode: "M2 4l4-1.5 4 1.5 4-1.5V12l-4 1.5L6 12l-4 1.5zM6 2.5V12M10 4v9.5",
  think: "m2 4.5 1.3 1.3L5.5 3.5M8 4.5h6M2 10.5l1.3 1.3 2.2-2.3M8 10.5h6",
  trash: "M2.5 4.5h11M6 4.5v-2h4v2M4 4.5l.6 9h6.8l.6-9",
  up: "M8 13V3M4 7l4-4 4 4",
};

export type IconName = keyof typeof paths;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class={`icon icon-${name}`} viewBox="0 0 16 16" aria-hidden="true">
      <path d={paths[name]} />
    </svg>
  );
}

export function IconButton(props: {
  icon: IconName;
  label: string;
  class?: string;
  disabled?: boolean;
  onClick(): unknown;
}) {
  const { icon, label, ...rest } = props;
  return (
    <button type="button" {...rest} class={`icon-button ${props.class ?? ""}`} aria-label={label} title={label}>
      <Icon name={icon} />
    </button>
  );
}
