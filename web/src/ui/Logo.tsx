export function Logo() {
  return (
    <span className="logo">
      <img src="favicon.svg" alt="" width={28} height={28} />
      <span className="logo-name">AgentWire</span>
    </span>
  );
}
