import type { ComponentProps } from "react";
import { Icon, type IconName } from "./Icon";

interface ButtonProps extends ComponentProps<"button"> {
  tone?: "primary" | "plain" | "quiet" | "danger";
  icon?: IconName;
  /** Ignores presses but keeps the keyboard focus, which `disabled` would lose. */
  busy?: boolean;
}

export function Button({ tone = "plain", icon, busy, className = "", children, onClick, ...rest }: ButtonProps) {
  return (
    <button
      type="button"
      className={`button button-${tone} ${className}`}
      aria-disabled={busy}
      onClick={(event) => (busy ? event.preventDefault() : onClick?.(event))}
      {...rest}
    >
      {icon && <Icon name={icon} />}
      {children}
    </button>
  );
}

export function IconButton({ label, ...rest }: ButtonProps & { icon: IconName; label: string }) {
  return <Button tone="quiet" className="button-icon" aria-label={label} title={label} {...rest} />;
}
