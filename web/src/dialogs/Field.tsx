export function Field(props: {
  title: string;
  name: string;
  hint: string;
  offers?: string[];
  initial?: string;
  isWhole?: boolean;
}) {
  return (
    <label className={props.isWhole ? "whole" : undefined}>
      {props.title}
      <input
        name={props.name}
        placeholder={props.hint}
        defaultValue={props.initial}
        list={props.offers && props.name}
        autoCapitalize="off"
        autoComplete="off"
        spellCheck={false}
      />
      <datalist id={props.name}>
        {props.offers?.map((offer) => (
          <option key={offer} value={offer} />
        ))}
      </datalist>
    </label>
  );
}

/** Reads a form whose fields are named for the clauses of a command. */
export function wordsOf(form: FormData) {
  const field = (name: string) => String(form.get(name) ?? "").trim();
  return {
    field,
    clause: (name: string) => (field(name) ? [name, field(name)] : []),
    flag: (name: string) => (form.has(name) ? [name] : []),
  };
}
