const PATHS = {
  alert: "M10 3.2 17.6 16.4H2.4ZM10 8.2v3.6M10 14.1v.1",
  back: "M16 10H4M9 5l-5 5 5 5",
  branch: "M6 3v10M6 13a2 2 0 1 0 0 4 2 2 0 0 0 0-4ZM14 3a2 2 0 1 0 0 4 2 2 0 0 0 0-4ZM14 7c0 4-8 2-8 6",
  check: "M4 10.5l4 4 8-9",
  circle: "M10 3a7 7 0 1 0 0 14 7 7 0 0 0 0-14Z",
  clock: "M10 3a7 7 0 1 0 0 14 7 7 0 0 0 0-14ZM10 6.5V10l2.5 1.5",
  close: "M5 5l10 10M15 5 5 15",
  columns: "M3 4h14v12H3ZM10 4v12",
  copy: "M7.5 7.5h9v9h-9ZM12.5 4.5v-1h-9v9h1",
  down: "M5 8l5 5 5-5",
  download: "M10 3v9.5M6 9l4 4 4-4M4 16.5h12",
  eye: "M2 10s3-5.5 8-5.5S18 10 18 10s-3 5.5-8 5.5S2 10 2 10ZM10 8a2 2 0 1 0 0 4 2 2 0 0 0 0-4Z",
  fit: "M3.5 7.5v-4h4M16.5 7.5v-4h-4M3.5 12.5v4h4M16.5 12.5v4h-4",
  info: "M10 3a7 7 0 1 0 0 14 7 7 0 0 0 0-14ZM10 9.5v4M10 6.8v.1",
  keyboard: "M2.5 5h15v10h-15ZM5.5 8.2h.1M8.5 8.2h.1M11.5 8.2h.1M14.5 8.2h.1M6.5 12h7",
  microphone:
    "M10 2.8a2.4 2.4 0 0 0-2.4 2.4v4a2.4 2.4 0 0 0 4.8 0v-4A2.4 2.4 0 0 0 10 2.8ZM4.8 9.2a5.2 5.2 0 0 0 10.4 0M10 14.4v2.8",
  paste: "M7 4.5H4.5V17h11V4.5H13M7 3h6v3H7Z",
  pause: "M7 4.5v11M13 4.5v11",
  people:
    "M7.5 4a2.7 2.7 0 1 0 0 5.4 2.7 2.7 0 0 0 0-5.4ZM2.5 16.5a5 4.5 0 0 1 10 0M13 4.3a2.7 2.7 0 0 1 0 4.8M14.8 12.5a4.7 4.5 0 0 1 2.7 4",
  plus: "M10 4v12M4 10h12",
  restart: "M4 10a6 6 0 1 0 2-4.5L4 7.5M4 3.5v4h4",
  search: "M9 3.5a5.5 5.5 0 1 0 0 11 5.5 5.5 0 0 0 0-11ZM13 13l4 4",
  send: "M10 16V4M5 9l5-5 5 5",
  shield: "M10 2.8 4 5v5c0 3.4 2.5 6 6 7.2 3.5-1.2 6-3.8 6-7.2V5Z",
  speaker: "M3 8h3l4-3.5v11L6 12H3ZM13 7.5a3.5 3.5 0 0 1 0 5M15 5a7 7 0 0 1 0 10",
  stop: "M5 5h10v10H5Z",
  trash: "M3.5 5.5h13M8 5.5V3h4v2.5M5.5 5.5 6 17h8l.5-11.5",
  up: "M5 12l5-5 5 5",
  upload: "M15.5 9.5 10 15a3.5 3.5 0 0 1-5-5l6-6a2.3 2.3 0 0 1 3.3 3.3l-5.8 5.8a1.1 1.1 0 0 1-1.6-1.6L12 6.5",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg className="icon" viewBox="0 0 20 20" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
