import { keepPreviousData, useQuery, type UseQueryResult } from "@tanstack/react-query";
import { SearchX } from "lucide-react";
import { useEffect, useState, type ReactNode } from "react";
import { Loaded } from "../table/Loaded";
import { PAGE_SIZE, Pager } from "../table/Pager";
import { Empty } from "../ui";
import type { Listing } from "./saved";

const PAUSE_MS = 200;

interface List<Data, Row> {
  query: UseQueryResult<Data>;
  rowsOf: (data: Data) => Row[];
  typed: string;
  skip: number;
  /** There is nothing to list, whatever is searched for. */
  isEmpty: boolean;
  setTyped: (typed: string) => void;
  turnTo: (skip: number) => void;
}

/** A list that the server searches, and gives a page at a time. */
export function useList<Data, Row>(
  queryOf: (listing: Listing) => { queryKey: unknown[]; queryFn: () => Promise<Data> },
  rowsOf: (data: Data) => Row[],
): List<Data, Row> {
  const [typed, setTyped] = useState("");
  const [{ text, skip }, setAsked] = useState({ text: "", skip: 0 });
  useEffect(() => {
    if (typed.trim() === text) return;
    const timer = setTimeout(() => setAsked({ text: typed.trim(), skip: 0 }), PAUSE_MS);
    return () => clearTimeout(timer);
  }, [typed, text]);
  const query = useQuery({
    ...queryOf({ text: text || undefined, skip, limit: PAGE_SIZE + 1 }),
    placeholderData: keepPreviousData,
  });
  const turnTo = (to: number) => setAsked({ text, skip: to });
  const hasNoRows = query.data !== undefined && !query.isPlaceholderData && rowsOf(query.data).length === 0;
  // The last row of the last page was deleted.
  if (hasNoRows && skip > 0 && !query.isFetching) turnTo(Math.max(skip - PAGE_SIZE, 0));
  return { query, rowsOf, typed, skip, isEmpty: hasNoRows && skip === 0 && !text && !typed, setTyped, turnTo };
}

interface Props<Data, Row> {
  what: string;
  list: List<Data, Row>;
  children: (rows: Row[]) => ReactNode;
}

export function SearchedList<Data, Row>({ what, list, children }: Props<Data, Row>) {
  const { query, rowsOf, typed, skip, setTyped, turnTo } = list;
  const label = `Search ${what}`;
  function page(rows: Row[]) {
    if (rows.length === 0) return <Empty icon={SearchX} title={`No ${what} match`} />;
    return (
      <>
        {children(rows.slice(0, PAGE_SIZE))}
        {(skip > 0 || rows.length > PAGE_SIZE) && <Pager skip={skip} given={rows.length} onSkip={turnTo} />}
      </>
    );
  }
  return (
    <>
      <input
        className="list-search"
        type="search"
        aria-label={label}
        placeholder={label}
        value={typed}
        onChange={(event) => setTyped(event.target.value)}
      />
      <Loaded query={query}>{(data) => page(rowsOf(data))}</Loaded>
    </>
  );
}

const MOMENT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export function Modified({ at }: { at: string }) {
  return (
    <time className="muted" dateTime={at}>
      {MOMENT.format(new Date(at))}
    </time>
  );
}
