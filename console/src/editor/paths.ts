/** The paths in a project that may hold what is being typed. */

import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import { filesQuery } from "./saved";

const PAUSE_MS = 200;
const LIMIT = 200;

/** The project's first paths. Only where it has more is the server asked for those that hold `typed`. */
export function usePaths(project: string, typed: string): string[] {
  const [text, setText] = useState(typed);
  useEffect(() => {
    const timer = setTimeout(() => setText(typed), PAUSE_MS);
    return () => clearTimeout(timer);
  }, [typed]);
  const first = useQuery(filesQuery(project, { limit: LIMIT })).data?.files ?? [];
  const { data: found } = useQuery({
    ...filesQuery(project, { text, limit: LIMIT }),
    enabled: first.length === LIMIT && text !== "",
    placeholderData: keepPreviousData,
  });
  return [...new Set([...(found?.files ?? []), ...first].map(({ path }) => path))];
}
