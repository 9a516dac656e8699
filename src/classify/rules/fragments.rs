//! Parts that several patterns share. Only the build script reads this file.

/// Each name and what it stands for. A fragment may use others.
pub(crate) const FRAGMENTS: &[(&str, &str)] = &[
    // What a client puts before a provider's error, and where it says the error came from.
    (
        "<wrapper>",
        r"(?:(?:stream error|error|error running (?:remote )?compact task|structured turn failed):\s?|falling back from websockets to https transport\.\s|\[(?:system )?error\]:?\s)?",
    ),
    (
        "<source>",
        r"(?:\scode|\s[0-9]{3}|\s(?:from|calling|invoking|contacting|communicating\swith)\s(?:the\s)?[a-z]+|\safter\s(?:[0-9]+\s)?(?:retries|attempts)|\sbefore\s[a-z]+|\swith status (?:code )?[0-9]{3})?",
    ),
    // A space, or the line break and indent with which a terminal wraps a line.
    ("<gap>", r"(?:\x20|\r?\n\x20{0,6})"),
    ("<edge>", r"(?:\W|$)"),
    // The end of a line of text, or the `url:` with which Codex follows a provider's words.
    ("<stop>", r"\.?\s?(?:$|\n|,\surl:)"),
    // What makes the next three digits an HTTP status, and not an id, a port or a count.
    (
        "<status>",
        r#"(?:^[\[(]?|\s[\[<]|(?:status|completion:|\bapi:|\bcode|(?:status|error|response|http) code|(?:status|http) error|http(?:/[0-9.]{1,3})?|error\]?|exception|return(?:ed|s|ing)?|responded with|rejected|failed( with)?|(?:answered|responded|replied)( with)?|(?:got|received|sent|gave|back|threw|with|returned|in)\san?|(?:got|received)\s|<vendor>(?: api)?:|refresh token|错误|失败|状态码|错误码|返回了?)(?:[\s"'\\:=(\[]|-\s|：|（){0,5})"#,
    ),
    // What may follow a status: not more of a number or an id, nor tokens, ms or bytes.
    (
        "<end>",
        r"(?:$|[^\w\s.,%/-]|[.,](?:$|[^0-9])|\s(?:$|[^tmb]|t[^o]|to[^k]|m[^s]|b[^y]))",
    ),
    // What stands between a key and its value, in a header, in JSON or in escaped JSON.
    ("<is>", r#"[\\"']{0,4}\s?[:=]\s{0,2}\[?[\\"']{0,4}"#),
    // Symbols and counters that a client prints before an error.
    (
        "<bullet>",
        r"(?:(?:■|⚠|⚠️|❌|⎿|⏺|●|✕|✗|✖|🖐|└|✻|ⓘ|🚨|⛔|🔴|⏳|❗|(?:(?:•|◦)\s)?reconnecting\.\.\.\s[0-9]+/[0-9]+\s(?:\((?:[0-9ms\x20]+•\sesc to interrupt\))?)?)\s*)*",
    ),
    // A spent allowance, which within seconds of its reset is a rate limit.
    (
        "<soon>",
        r"quota (?:will reset|resets) (?:after|in)\s[0-9]{1,2}(?:\.[0-9]{1,9})?s",
    ),
    // A window of a minute or less.
    (
        "<minutely>",
        r"per (min|sec)|/min|\b([tr]pm|[qr]ps|qpm)<edge>|每(分钟|秒)",
    ),
    // A deployment that its host has marked as unhealthy.
    (
        "<degraded>",
        "(?:degraded (?:function|deployment)|(?:function|deployment|model|service) is (?:currently |temporarily )?degraded)",
    ),
    // The words that may stand between a subject and its state, as in "is currently too busy".
    (
        "<be>",
        r"([\x20_-](is|are|was|were|has|have|got|seems|appears|may|to|be|been|being|now|still|too|very|already|currently|temporarily|unexpectedly|abruptly|forcibly))*",
    ),
    // Whatever serves a request.
    (
        "<server>",
        "(server|service|upstream|backend|provider|gateway|endpoint|api|bridge|engine|worker|node|instance|replica|cluster|origin)s?",
    ),
    // What becomes of a connection or a stream.
    (
        "<broken>",
        "closed|reset|lost|dropped|aborted|terminated|interrupted|broke|severed|cut|died|destroyed|shut down",
    ),
    // What stands before the name of a gRPC status.
    (
        "<grpc>",
        r"(status|code|status code)(<is>|\.)|(^|:\s)[0-9]{1,2}\s",
    ),
    // A match cannot begin inside a word, so a contraction needs its verb.
    ("<not>", "not|(do|does|is|are)n’t"),
    // Any one more word.
    ("<word>", r"[\x20_-][a-z0-9]+"),
    // Up to four words, names or addresses within one clause.
    ("<words>", r"(\x20[^\x20,;]+){1,4}"),
    (
        "<vendor>",
        "(?:openai|azure openai|anthropic|claude|codex|chatgpt|gemini|openrouter|(?:amazon |aws )?bedrock|vertex ai|deepseek|litellm|ollama|groq|mistral|copilot|google|xai|grok|qwen|kimi|moonshot|glm|minimax|cohere|together ai|fireworks|cerebras|perplexity|vllm|lm studio|gpt)",
    ),
    // Services other than a model provider that an assistant's work may involve.
    (
        "<other>",
        r"
        npm|pip|pypi|cargo|git|github|gitlab|docker|kubernetes|kubectl|terraform|jenkins|ci|pytest|playwright|mcp|webhook
        postgres|postgresql|mysql|sqlite|mongodb|redis|database|kafka|elasticsearch|pinecone|qdrant|supabase|firebase|s3
        stripe|paypal|twilio|sendgrid|smtp|slack|discord|telegram|jira|notion|sentry|salesforce|shopify|okta|auth0",
    ),
    // Words for money that also name the part of a provider that accounts for it.
    (
        "<money>",
        "(billing|payments?|quotas?|credits?|balance|subscriptions?|wallet|invoices?|purchase)",
    ),
    // One part of a provider's system.
    (
        "<component>",
        r"(<server>|svc|microservice|(sub)?system|database|db|store|cache|ledger|processor|proxy|pod|daemon|manager|module|component|platform|pipeline|host|queue)(<edge>|_)|\.(internal|svc|local)",
    ),
    // The state of a component during an outage.
    (
        "<outage>",
        "down<edge>|offline|un(available|reachable|responsive|healthy)|restarting|overloaded|degraded|timed out|timing out|timeout|outage|(under|undergoing|in) maintenance|(did )?not respond",
    ),
    ("<url>", "(?:https?|wss?)://"),
    ("<cap>", r"cap(s?<edge>|_|ped)"),
    ("<colon>", "(?::|：)"),
];
