//! Wording that tells a provider's error from an assistant's answer.

patterns! {
    /// Wording that may stand anywhere in a message.
    Cue {
        /// The rest of a URL follows.
        Url = "<url>",
        /// Words that hold a cue and are none: a reason that only restates the failure, a provider,
        /// or an error's wording that resembles a general statement.
        Decoy = r"
            \sgithub (copilot|models)|^api error$|超时|too many requests|too frequently|request would exceed|failed on|:\syou\s(can|may|should)\s
            \b([0-9]+|two|three|four|five|several|many|all|of|max|maximum|after|despite)\s(retries|tries)
            (failed|completed|processed|rejected|interrupted)\sbecause\s(the\s|of\s)?(<vendor>|model|provider|upstream|service|server|connection|high|a\s(rate|temporary|network))",
        /// The text is about a model provider.
        Provider = r"
            openai|anthropic|claude|\bgpt|chatgpt|gemini|codex|litellm|llm|openrouter|bedrock|invoke model|vertex|ollama|\bai\s
            deepseek|qwen|kimi|\bglm|grok|groq|mistral|copilot|googleapis|\bmodels?<edge>|provider|upstream
            minimax|moonshot|zhipu|dashscope|nvidia|\b(opus|sonnet|haiku|kiro)<edge>|antigravity|windsurf|\bxai|cohere|cerebras|fireworks|perplexity|hugging face (inference|api|router)|lm studio|llama|inference
            (all|available)\saccounts|\[[45][0-9][0-9]\]:|rout(e|er)\]|\serror:\s\{\x22status code
            tokens per min|/responses|/completions|/v1/messages|api rate limit reached|\[(proxy|gateway)
            (overloaded|rate_limit|_api|server)_error|experiencing high demand|rate_limit_exceeded|server_is_overloaded|resource_exhausted
            ^((■|⚠|⎿)\s{1,2})?request timed out\.?$
            模型|上游|渠道|分组",
        /// An API with no name. After an error's label that is the provider's, and in a sentence anyone's.
        SomeApi = "api (error|call|key|request|rate limit)",
        /// Something went wrong, or is going wrong now. A topic or a general truth has no such words.
        Mishap = r"
            \b(?:
                (failed|errored|timed out|stalled|broke|ended\s([a-z]+ly|before|early|with|without|in)|went (down|wrong|away)|hung|crashed|stopped|died|occurred|expired|elapsed)<edge>
                (returned|answered|responded|replied|reported|says|sent|gave|threw|came back|resulted|got|received|had|hit|encountered|experienced|ran into)\s
                error sending request|(refused|rejected|closed|dropped|disconnected|terminated|reset|interrupted|lost|cut|severed|truncated|throttled|rate limited|exceeded|reached|exhausted)<edge>|limit hit[,.]
                (overloaded|unavailable|unreachable|unresponsive|unable|unsuccessful|degraded|busy|(at|over) capacity|too many|too long|no response|hang up|premature|incomplete|no healthy|not responding)
                (could|did|ca|can)\s?(not|n’t)\s|(is|are|’re|seems|be)\s([a-z]+ly\s)?(down|under|experiencing|having|returning|throttling|(rate )?limiting|failing|timing|refusing)<edge>
                econn|etimedout|enotfound|eai_again|please\s(retry|wait)|try again|before retrying
                (status|code|error|exception|failure|outage)\s?[:(=]|[45][0-9][0-9](:|\)|\s[a-z_]+(\s(error|gateway|timeout))?(\.?$|[.,;]\s|\s\()|\.?$|\.\s|\s([a-z0-9]+\x20){0,3}from\s)
                (error|failure|fault|timeout|outage|rate limit|eof)(\.?$|[.;,]\s|\s\(|\s(while|when|from|during|after|[a-z]+ing\s(to|for|with|from|the|<vendor>))<edge>)
            )
            请稍后|失败|超时|中断|断开|不可用|过载|繁忙|返回",
        /// What a client or a relay puts after a provider's words.
        Stamp = r"
            server-side issue,\susually temporary|,\surl:\s|[(,.\n]\s?(request|trace) id<is>|·\sretrying in\s
            \(os error\s",
        /// Someone is explaining or reporting, or the subject is the user's own project.
        Answer = r"
            \bi(\s|’(ve|ll|m|d)\s)|\blet’s|```|~~~|indicates\s([^a]|a[^\s]|a\s[^t])|\b(means|prints|comes\sfrom|fixed|added|updated|changed|no\slonger)<edge>
            \b(is|was|are|were)\s(what|how|now|the|just|returned\sby|thrown|raised|emitted|shown|logged|handled|retried|treated)\s
            [\s(][45][0-9][0-9]\)?\s((is|was|on|or|can|will|should|comes|in\sthe|for|handling|responses)\s|and\s[0-9])
            \bbe\s(retried|handled)|^(last|known|expected|original|[0-9]{1,2})\s|^no\s(error|<vendor>|provider)|\.(rs|py|ts|tsx|go|rb|java)<edge>
            \bwhen(ever)?\s(the|a|it|you)\s|\b(resolved|succeeded|restored|lifted|recovered)<edge>|\b(been|was)\s(increased|raised|reduced)
            limit\s(has\sbeen|was)\sreset|(concurrency|timeout|retries)\sto\s[0-9]|upstream\s(remote|branch)
            \sis\s(set\s)?(to\s)?[0-9]{1,4}\s?(s|ms|sec|min)|\snow\s[a-z]|\s(no|not|without)\s(error|failure|timeout|overload|rate\slimit)|please\srestart|errors\sare\s|each\s(request|call)|[.:;]\swait\sand\s(retry|try|resend)|(example|sample|fixture)s?(\s|\.?$)|before\s(calling\s)?(the\s)?<vendor>
            \n\r?\n(\*\*)?(cause|fix|no|this|that|these|the|it|you|your|looks)<edge>|[.!]\s(that|nothing)\s
            [.!]\sthis\sis\s(a\s[^s]|an\s|not\s)|completion:\susually
            我(已|把|会|来|建议|修)|你的|意思是|表示|意味着|说明|原因是|是因为|通常是|即可|建议|修复|已(改|添加|解决)|测试|时(会|，)|已(重启|调|更)",
        /// Words that only a signed error may use. Elsewhere they ask or define, reason, deny, tell
        /// of the past, state what always happens, report a result, or speak of the user's project.
        Gloss = r"
            \?(\s|$)|\s(is|are)\s(an?|[a-z]+\sor)\s|\s=\s|\bin (short|other words)|from\s<vendor>\sis\s|\.\s[45][0-9][0-9]\sfrom|timeout\s(is|was)\s
            \b(because|but|instead|expected)<edge>|,\s(which|as|so|not)\s|(error|log|message|page|user)s?\s(say|said|report|show)|page\s(is|returned)
            \b(never|anymore|without\sany)<edge>|(not|isn’t|wasn’t|didn’t)\s(been\s)?(exceeded|overloaded|rate limit|throttl|down|time|fail|hit|interrupted|(return|send|get)\san?\s[45])|(没有|未)(超时|限流|中断)
            \b(then|once|twice|earlier|yesterday|previously|initially|on\s[a-z]+day|in\s20[0-9]{2})<edge>|\bout\sof\s([0-9]|t[ehw])|errors\s([a-z0-9]+\x20){0,2}(have|are|were)\s
            \b(often|sometimes|always|every|whenever|by default)<edge>|\s(can|will|should|must)\s(be|return|cause)|^(the\s)?[a-z]+\smay\s|\bif\s([a-z0-9]+\x20){1,2}(returns|is|fails)\s
            \s(is|are)\s(closed|reset|aborted|interrupted|dropped|terminated|sent|throttled|rate limited|exceeded)\s(after|on|at|per|to|by\sthe)\s
            (increased|reduced|adjusted|switched|raised|lowered|truncated)\s(from|to)\s|(increased|reduced)\sby\s|(reachable|available|up)\sagain(\.|;|\safter)
            \b(normally|cleanly|successfully|before\sthe\stimeout)<edge>|:\s(0|ok)(,|\.?$|\.\s)|\bfallback\s[a-z]
            ^our\s|\b(tests?|mock(ed)?|staging)<edge>|model\s(loading|training|download|upload)|\bin\s[a-z]+\smode<edge>
            \s(in|for|on)\s([0-9]+|one|two|three|some|most|half)\s(of\s|(requests|calls|runs)(\.|$))|(%|\spercent)\sof\s(all\s|the\s)?(requests|calls|runs|time)|\stimes\s(today|this|last|per)<edge>|on\saverage
            (errors?|exceeded|timeouts?|failures?|exceptions?)\s(handling|handlers?|recovery|logic|troubleshooting|guide|explained|documentation|analysis|metrics|monitoring|strategy|overview)(\.?$|\s(in|for|and|with)\s)
            \sfor\sthe\s[a-z]+\s(prompt|input)",
        /// A statement of what can, should or usually does happen: a modal verb, an adverb of
        /// frequency, a condition, or a verb in the simple present.
        Generality = r"
            \s((can|could)\s([^n]|n[^o])|(may|might|should|shouldn’t|would|wouldn’t|will|won’t|shall|must|ought)\s|(cannot|can’t)\s(retry|recover|handle))
            \s(tends?|needs?|has|have|used|supposed|meant|designed|configured|known|likely|allowed|bound|going|able)\sto\s
            \b(usually|typically|generally|occasionally|rarely|seldom|commonly|frequently|regularly|routinely|periodically|automatically|at\stimes|time\sto\stime)<edge>
            \b(if|unless|in\scase)\s|\swhen\s(<vendor>|overloaded|busy|under|at\s|[a-z]+\s(is|are)\s)|during\s(peak|outages|spikes|incidents)
            \s(on|for|upon|against)\s((an?|any|each)\s)?(http\s|status\s)?([45][0-9][0-9]s?<edge>|econn|etimedout)
            \s(is|are|gets?)\s(not\s)?(retried|retr(y|i)able|recoverable|possible|safe|transient|temporary)<edge>|\sas\s(an?\s[a-z]+\serror|transient|temporary|retr(y|i)able)|\s(has|requires)\san?\s(rate\slimit|timeout|wait|delay|retry)
            \s(?:
                (retries|tries)\s([abcdgijkmnopqstuv]|[45][0-9][0-9]|http|when|with|for|each|requests|rate|errors|econn|etimed|failed\s(requests|calls))
                (returns|responds|answers|replies|sends|gives|throws|raises|emits|produces|signals|uses|treats|maps|handles|reconnects|resends|resubmits|recovers|waits|backs\soff|falls\sback|switches)\s
                (fails|times\sout|errors\s(out|with|on)|gets|receives|sees|hits|encounters|experiences|becomes|goes|occurs|happens|causes|results\sin|appears\s(on|in|as|under|after))<edge>
                (throttles|rate limits\s(with|at|on|requests|you)|rejects|refuses|sheds|drops|closes|resets\s(the|idle|connections)|disconnects|aborts|terminates|stops|ends|stalls|hangs|breaks|crashes|expires|continues|restarts|detects|supports|allows|accepts)\s
                (adds|adjusts|applies|attempts|awaits|calls|cancels|checks|chooses|considers|delays|establishes|includes|increases|interrupts|keeps|limits|loses|opens|passes|performs|prevents|provides|reaches|reduces|repeats|restricts|routes|selects|serves|takes|truncates)\s(an?|the|any|each|all|its?|http|requests|calls|retries|retrying|[45][0-9][0-9]s?)<edge>
            )
            \s(reports|indicates|announces|communicates|represents|surfaces)\s(an?\s)?(overloads?|rate limit(s|ing)?|throttling|outages?|timeouts?|errors|failures)\s(with|as|via|using|through|by)\s
            \b([a-z0-9]{3,}s|we|you|they|(do|does)(\snot|n’t)?)\s(fail|retry|return|time\sout|get|wait|back\soff|throw|answer|occur|happen|see|receive|drop|stall|hang|end|break|stop|give|cause|use|handle|reconnect|throttle|send|result)\s
            可能会|通常|一般|有时|偶尔|应该|应当|会(返回|重试|自动|出现|导致|超时|失败|限流|中断)",
        /// Something other than the model's provider.
        OtherParty = r"
            <other><edge>|local\s(request|operation|task|call|command|tool|service)
            (payments?|sms|weather|maps?|analytics|billing|auth|authentication|oauth|identity|dns|cloud|network|internet|email|storage|search|tool)\s(provider|gateway|api)",
        /// The start of a remark that may follow a report, and adds no cause to it.
        Aside = r"
            [.;]\s(please\s)?(see|check|consult|refer\sto)\s([a-z0-9]+\x20){0,3}(docs|documentation|status|logs|guide|reference|faq)
            [.;,]\s(this|it)\s(indicates|suggests|looks\slike)\sa\s(temporary|transient)
            [.;]\s(the\s)?<other>\s([a-z0-9]+\x20){0,3}retry after
            \s(right|just)\snow|\swhile\s(answering|responding|diagnosing|reviewing|analy[sz]ing|thinking|working\son)",
        /// A paragraph that leads up to a quotation.
        LeadIn = r"
            (?m:^)\s{0,3}([>#]|---|===|output)|<colon>\*{0,2}\s?(\n|$)|\*\*$|<(pre|code|blockquote)
            \b(errors?|logs?|stderr|messages?|print(s|ed)?|says|said|shows?|reads|fail(s|ed|ure)|returned)<edge>
            \b(example|sample|fixture|banner|copy|wording|verbatim)<edge>
            \b(following|follows|below|here\sis|here’s|here\syou|ran|saw|observed|captured)<edge>
            \b(the|this|last|exact)\s(output|line|string|text|response|result)<edge>|\b(is|was|are|were|as|this|got|with)$
            报错|错误|日志|如下|输出",
    }
}
