export function downloadFrom(name: string, url: string) {
  const link = document.createElement("a");
  link.href = url;
  link.download = name;
  link.click();
}

export function download(name: string, content: Blob) {
  const url = URL.createObjectURL(content);
  downloadFrom(name, url);
  URL.revokeObjectURL(url);
}
