//! The ways in which an error begins.

patterns! {
    /// How a message or one of its lines begins, after any `<bullet>`.
    Opening {
        /// Words that only a client or a provider would open with.
        Signature = r"
            <wrapper>(?:
                stream disconnected before completion(:|<stop>)
                ((stream closed|websocket closed by server) before response\.completed|idle timeout waiting for (sse|websocket))(<stop>|[;:]|\s\()
                (failed to (send websocket request|connect to websocket):|policy-restricted capacity is unavailable\.|flex capacity unavailable\.)
                exceeded retry limit,\slast status:
                unexpected status\s[0-9]{3}[a-z\x20<>]*(:|<stop>)
                selected model is at capacity\.
                we’re currently experiencing high demand(,\swhich may|<stop>)
                our servers are currently overloaded\.
                rate limit (reached for\s|is exceeded\.\stry again in|exceeded:\s)
                (an error occurred|the server had an error) (while )?processing your request\.
                unable to connect to api(\s\(|\.|:|\sdue|$)
                (concurrency limit exceeded for (user|account),|responses websocket connection limit reached\s\()
                connection failed:\serror sending request
            )
            (agent terminated early due to an\s|(failed to authenticate\.|please run /login\s·)\s|api error\n|\[)?api\s(error(:\s|\s\()|错误<colon>)
            falling back from websockets to https transport\.\srequest timed out\.?$
            (cc switch local proxy failed while|error while reading the server response:)
            ((opus|sonnet|claude) is|we are) experiencing (high|heavy) (load|demand)([,.]|\sfor (opus|sonnet))
            (oauth token (revoked|has expired)|not logged in)\s·|this (chat|content|request) was flagged for
            (the\s)?(service|server) (is|may be) (temporarily |currently )?(overloaded|busy)[,.]\splease try again later\.?$
            something went wrong while generating the response\.
            sorry,\s((your request was|you have been)\srate-limited[.,]|your request failed\.\splease try again\.)
            (claude ai usage limit reached|you’re out of extra usage|you’ve (hit|reached) your ([a-z0-9]+\x20)?limit|(your )?credit balance (is )?too low)
            (the|this|your) account(<words>)?\s(doesn’t|does not) have enough credits\.\splease top up
            (quota exceeded\.\scheck|insufficient quota[.:]\s|you exceeded your current quota|prompt is too long$|invalid api key\s·)
            (codex ran out of room|your workspace is out of credits\.|your access token could not|抱歉，系统检测到|(用户|账户)?(额度|余额)不足)
            ([0-9]{3}\s)?(当前分组上游负载已饱和|服务器繁忙|上游(服务|模型)(暂时不可用|繁忙|过载))，请稍后(再|重)试",
        /// An envelope that relays add to a stream.
        Tag = r"\[([a-z]+[\x20_-])?(error|错误)([\]:]|\s[0-9])|\[[a-z0-9]*(route|router|proxy|relay|gateway)\]\s",
        /// The wrapping of an error, whoever's it is.
        Envelope = r#"
            ((⚠️|❌)\s?\*\*)?([a-z0-9_.]+\x20){0,3}[a-z0-9_.]*(error|exception|failed)<source>(\s?\([^)\n]*\))?\*{0,2}<colon>
            (data:\s)?\[?\{\s*["'](error["']:\s?[{"']|type["']:\s?["']error|code["']:\s?["']?\w+["',])
            (http\s|http/[0-9.]+\s|status code[=:]\s?)[45][0-9][0-9]|[45][0-9][0-9]:?\s[\[{]
            [45][0-9][0-9]\s(too many requests|bad gateway|service unavailable|gateway time ?out|internal server error)($|\n|[,;.]|:?\s[{<(])
            (api|upstream|provider)\s([a-z0-9]+\s){0,2}returned\s((http\s)?[45][0-9][0-9]|an error|error)|all accounts exhausted\.\slast error:
            ((api|llm|model|upstream)\s)?(request|call)\s(to the model\s)?failed\s(\((http\s)?|with status (code )?)[45][0-9][0-9]
            (provider|upstream)\s(api request failed\.|unreachable:|request timed out after\s[0-9])
            an error occurred\s\([a-z]+\)\swhen calling
            (api\s?|请求|调用|生成|响应|上游|模型|服务|代理|转发|系统|接口|发生)*(失败|错误|异常|出错)\s?(\([0-9]{3}\))?<colon>"#,
        /// The subject of a terse report, or of a provider's own sentence. What it says comes later.
        Report = r"
            ((sorry|unfortunately|oops|apologies)[,!]\s|(warning|fatal|overloaded|\[[a-z]+\]):?\s|(after\s[0-9a-z]+\s(attempts|retries|tries)|due to high (demand|load)),\s|(we|you)(’ve|’re|\shave|\sare)?\s(being\s)?)?((the|this|your|our|all|an?)\s)?(?:
                (<vendor>|cloudflare|api|ai|llm|models?|inference|providers?|upstream|accounts?|organization|gateway|relay|proxy|backend|servers?|service)<edge>
                (connection|request|response|call|stream|streaming|websocket|socket|fetch|read|tls|ssl|dns|network|http|chat|completion|generation|sse|post|connect|getaddrinfo|disconnected|name resolution|deadline)<edge>
                (timeout|timed out|rate limit(ed)?|throttled|too many|lost|error|got|received|hit|no (response|reply|healthy|available)|incomplete|premature|temporary|transient|unexpected|empty|internal|bad gateway)<edge>
                (could not|couldn’t|cannot|can’t|unable to|failed to|something went wrong|there was an?|gave up|giving up|exceeded|retries|[45][0-9][0-9]|econn[a-z]+|etimedout)\s
            )
            (抱歉，)?(当前|该)?(模型|上游|请求|调用|连接|无法连接|与)",
    }
}
