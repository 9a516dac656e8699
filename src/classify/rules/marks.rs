//! Wording that is no cause of failure, but tells how to read an error.

patterns! {
    /// Wording that may stand anywhere in an error.
    Mark {
        /// The rest of a URL follows.
        Url = "<url>",
        /// Words that end like a status or a hint, and are none: a parser's own code, or how long
        /// something took.
        Decoy = r"
            (transfer encoding|content length|content encoding|payload) error:\s400
            (connection|stream|socket|was) reset (after|in)|(not|no longer) available (after|in)|(failed|unable) to retry after
            load balance
            (to|not|cannot|n’t|while|error|timeout|timed out)\s(reach|contact|connect(ing)? to|call|query|fetch|check|look(ing)? up|retriev(e|ing)|wait(ing)? for)(ing)?(\s(the|your|user|account|remaining))*\s<money>",
        /// The name of a service, such as `billing service`. Its first word is no cause of failure.
        ServiceName = r"
            <money>( (<money>|check|lookup|limit|management|processing|tracking))? (<component>)|<money> (lookup|query|sync)<be> failed
            (billing|payments?)['\x22`]?( processing)?<be> (<outage>|returned|responded|maintenance|(re)?deploy|upgrade in progress)
            (<money>|usage (limit|quota)|moderation|guardrails?|content (filter|policy)|safety (system|filter|check|classifier)|certificate|captcha)( (check|lookup))?( (service|server|backend|api|provider|endpoint|store|check|lookup))<be> <outage>
            (支付|余额|额度|配额|订阅|充值|积分|套餐|付费)(查询|检查|校验|管理)?(服务|系统|接口|网关|数据库|中心)",
        /// A service made a decision about the request, so it is not down.
        Refusal = r"
            declin|denied|blocked|flagged|not enough|too (few|low)|exhausted (for|by)|limit (hit|reached|exceeded)|拒绝(了|请求|该)
            (request|card|payment|charge)<be> (rejected|refused)|(rejected|refused)\s(the|your|this)\s([^c]|c[^o])",
        /// The error of a gateway's fallback model follows that of the requested model.
        FallbackFailure = r"
            (error|exception) (doing|during|in|while (trying|running|calling)) (the )?fallback
            ([.;,]\s|\n|\\n|\s\(|\s-\s)(and |then )?(the |all )?fallbacks?( [a-z0-9.]+[\x20_-]([a-z0-9.-]+\x20){0,2})? (also )?(failed|error|raised|threw|crashed)",
        /// The server forbids a retry.
        Veto = r"
            (should retry|can retry|retr(y|i)able)<is>false|(non|not|un) retr(y|i)able|(do not|don’t) retry(\.|$|\sthis)
            retrying (will not|won’t) (help|succeed|work)|请勿重试|不可重试",
        /// Milliseconds follow.
        MillisKey = "retry (after|delay) (ms|millis|milliseconds)<is>",
        /// Seconds, a duration or an HTTP-date follows.
        SecondsKey = r"
            retry after( s| secs?| seconds)?<is>|retry-after\s
            (resets?( in| after)?|retry (delay|in)|cooldown) (seconds|secs)<is>",
        /// The Unix time at which a limit resets follows.
        ResetKey = "(resets? at|ratelimit reset)<is>",
        /// The date and time at which to retry follows.
        BeforeTimestamp = r"(try<gap>again|retry|resets?|available( again)?)<gap>(at|after|on):?\s",
        /// A duration with its unit follows.
        BeforeDuration = r"
            ((try|request)(<gap>| )again|retry( your request| the request)?|resets?|refresh(es)?|available( again)?|come back)<gap>(in|after):?\s
            (^|[.,:]\s|(please|must|need to)\s)wait\s|wait for\s|(retry delay|reset (delay|time))<is>|(请|需)(等待|稍等)",
        /// A duration with its unit came before.
        AfterDuration = "之?(后|後)(再|重试|重試|重置|恢复|重新|に再|にもう一度)",

        /// Codex's words for a broken stream, with a cause after them.
        Wrapped = r"before completion:\s[^\s]",
        /// A request was given up for lack of time.
        TimedOut = "timeout|timed out|deadline|request budget|no (data|response) (received|for)",
        /// A budget of time or of tries, and not of money.
        TimeBudget = "(request|time|timeout|retry|queue|wait) budget",
        /// A rate limit in the words of a usage limit.
        NotUsageLimit = "not your usage limit|<soon>",
        /// A tier's rate, which is a rate limit however long a wait it asks for.
        TierRate = "rate limit of your current",
        /// A quota that refills within a minute.
        PerMinute = "<minutely>|<soon>",
        /// A limit on how fast requests may come, which says nothing of what they cost.
        Pace = r"
            rate limit|<minutely>|concurren|throttl|high (demand|traffic)|resource (has been )?exhausted
            (try again|retry)\s(in|after)\s[0-9]|<soon>|限流|速率|频率|并发",
        /// A sign of a passing fault, which outweighs a vague complaint.
        Passing = r"
            overload|capacity|busy|rate limit|too (many|quickly|fast|frequent)|throttl|concurren|<minutely>|429|timeout|timed out|deadline|temporar|unavailable
            connect|socket|network|fetch failed|failed to fetch|terminated|eof|stream (closed|ended)
            (try again|retry) (later|shortly|in\s|after)|you can retry|retr(y|i)able<is>true|稍后|超时",
        /// What is wrong is the reply or the way to it, and not the request.
        Garbled = r"
            <html|<!doctype|host not found|failed to parse( [^ut]|$|:)|response<be> not valid|invalid status code|model produced invalid|unexpected token\s.?<
            invalid (utf|(api |upstream |or incomplete )?response|json response|character|frame|chunk|http|sse)
            (malformed|corrupt(ed)?) (response|stream|chunk|frame)|missing (finish reason|terminal|message stop)
            (event|chunk|frame|marker|signal)<be> missing|missing (the )?(final|last|closing|completion) (event|chunk|frame|marker)",
        /// What was being read is the reply.
        Reply = r"(json|api|upstream|server) response|response (body|json|stream)|(pars|decod|read)(e|ing)? (the )?response|from (the )?server",
        /// A precise code, which some providers file under `invalid_request_error`.
        TransientCode = r"
            rate limit (exceeded|reached|error)|overloaded error|server is overloaded|websocket connection limit
            stream closed before|capacity exceeded|too many requests",
        /// The provider's own word that the fault is its own and will pass, whatever status carries it.
        RetryInvited = r"
            you can retry your request|websocket connection limit|<degraded>
            (service unavailable|throttling|internal server|model stream error) exception|service<be> temporarily unavailable
            our servers<be> overloaded",
        /// A gateway's word that it got no usable reply, to which some give the status of a refusal.
        UpstreamFault = r"upstream connect error|upstream request failed:\s\[server error\]",
        /// The endpoint that renews a sign-in is down, which says nothing of the sign-in.
        RefreshOutage = r"to refresh token([^\n]*(status|code))?:?\s(5[0-9][0-9]|429|error sending)",
        /// The name that one gateway gives to every error that it does not know.
        CatchAll = r"litellm\.api connection error",
        /// What timed out runs on the user's machine.
        LocalProcess = r"(command|process|hook|tool call) timed out|mcp (client|server)",
    }
}
