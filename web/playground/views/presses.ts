// One press is one action. A double click would send a request twice, or land on whatever the first click put under
// the pointer: Resume in place of Stop, or the backdrop of a dialog. A button that is meant to be pressed in quick
// succession has the attribute `data-repeats`.

function drop(event: Event): void {
  event.preventDefault();
  event.stopPropagation();
}

function clicked(event: MouseEvent): void {
  const target = event.target as Element;
  if (event.detail > 1 && (target.matches("dialog") || target.closest("button:not([data-repeats])"))) drop(event);
}

function pressed(event: KeyboardEvent): void {
  const breaksLine = (event.target as Element).closest("kp-editor") && !event.ctrlKey && !event.metaKey;
  if (event.repeat && event.key === "Enter" && !breaksLine) drop(event);
}

addEventListener("click", clicked, true);
addEventListener("keydown", pressed, true);
