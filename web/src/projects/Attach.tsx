import { useMutation } from "@tanstack/react-query";
import { useEffect, useEffectEvent, useRef } from "react";
import { useFlash } from "../lib/useFlash";
import { IconButton } from "../ui/Button";
import { uploadFile } from "./transfer";

interface AttachProps {
  instanceId: string;
  /** Gets the paths of the uploaded files, ready to go into a prompt or a command line. */
  onAttached(words: string): void;
}

const asWord = (path: string) => (/^[\w./-]+$/.test(path) ? path : `'${path.replaceAll("'", "'\\''")}'`);

/** Uploads files that are chosen, or pasted or dropped anywhere on the page, the terminal included. */
export function Attach({ instanceId, onAttached }: AttachProps) {
  const picker = useRef<HTMLInputElement>(null);
  const [failure, flash] = useFlash();
  const upload = useMutation({
    async mutationFn(files: File[]) {
      for (const file of files) onAttached(asWord(await uploadFile(instanceId, file)));
    },
    onError: (error) => flash(error.message),
  });
  const take = useEffectEvent((event: Event, data: DataTransfer | null) => {
    // Cells that were copied from a spreadsheet come as text and as a picture of it.
    const isText = event.type === "paste" && data?.types.includes("text/plain") && data.types.includes("text/html");
    if (!data?.types.includes("Files") || isText) return;
    event.preventDefault();
    event.stopPropagation();
    if (data.files.length > 0) upload.mutate([...data.files]);
  });
  useEffect(() => {
    const open = new AbortController();
    const options = { capture: true, signal: open.signal };
    document.addEventListener("paste", (event) => take(event, event.clipboardData), options);
    document.addEventListener(
      "dragover",
      (event) => event.dataTransfer?.types.includes("Files") && event.preventDefault(),
      options,
    );
    document.addEventListener("drop", (event) => take(event, event.dataTransfer), options);
    return () => open.abort();
  }, []);

  return (
    <>
      <IconButton icon="upload" label="Attach a file" busy={upload.isPending} onClick={() => picker.current?.click()} />
      <input
        ref={picker}
        type="file"
        multiple
        hidden
        onChange={({ target }) => {
          upload.mutate([...(target.files ?? [])]);
          target.value = "";
        }}
      />
      {(failure || upload.isPending) && (
        <div className="toast" role={failure ? "alert" : "status"}>
          {failure ?? "Uploading…"}
        </div>
      )}
    </>
  );
}
