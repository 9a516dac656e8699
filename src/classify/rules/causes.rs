//! The table of causes. The first rule that holds decides, and every permanent rule comes before
//! every transient one.
//!
//! A rule is a name, a class and a pattern. It holds only `within` a text that has all of some
//! marks, and `unless` the text has one of some others.

rules! {
    // Permanent causes that the text names.
    "user-interrupt": Cancelled = r"
        (interrupted|cancell?ed|aborted|stopped) by (the )?(user|caller|client)|user (abort|cancel|interrupt)
        (conversation|turn) (interrupted|aborted|cancell?ed)|ctrl-c|keyboard interrupt
        用户(已|主动)?(取消|中断|中止)",
    "aborted": Cancelled unless [TimedOut] = r"
        (operation|request|context|task)<be> (aborted|cancell?ed)|abort error|cancelled error|<grpc>cancell?ed
        client (closed request|gone)|<status>499<end>|请求(已|被)取消",
    "untrusted-certificate": TlsConfig = r"
        certificate|x509:|self signed cert|unknown (issuer|ca<edge>)|issuer cert|leaf signature|untrusted root|trust (anchor|relationship)
        cert<be> (verif|validation|expired|not |invalid|revoked|untrusted|altname|authority|chain|signed by|required|common name|date invalid)
        hostname mismatch|pkix path|legacy renegotiation|no shared cipher|cipher mismatch|alert:?\s?( (protocol version|handshake failure|unrecogni[sz]ed name))
        wrong version number|response to https client|request to an https server|sent to https port|not look like a tls|packet length too long|type invalidcontenttype
        证书|証明書",
    "out-of-memory": InvalidRequest = r"
        (more|out of|not enough|insufficient)( (system|free|available|device|gpu|video|cuda|host))* (memory|v?ram<edge>)|oom<edge>|memory error
        (not enough|insufficient) (system resources|resources to load)|(failed to|unable to|cannot) allocate|m?alloc failed|bad alloc
        not fit in|memory layout cannot|(likely|would) overload your|no space left|disk<be> full
        显存不足|内存不足",
    "content-policy": Policy = r"
        (content|usage|safety|cyber|management|use) polic(y|ies)|policy violation|content filter
        (violat(es?|ed|ing|ion of)|against) (our|the|terms)|(was|been|is) flagged|flagged (as|for|by)
        safety (system|reason|filter|check|setting|classifier)|(reason<is>|due to |blocked by )(safety|recitation|refusal|blocklist|spii)
        (sensitive|prohibited|inappropriate|unsafe|harmful|illegal) (content|word|information)|(input|output) (new )?sensitive|content exists risk
        guardrail|(denied|blocked|rejected) by ([a-z0-9]+\x20)?policy|inference hook (blocked|denied)|high risk|risk control|(prompt|content|output|response)<be> (blocked|filtered)|(suspicious|unusual) activity|jailbreak
        cybersecurity|moderation|data inspection failed|invalid prompt|image poisoning|responsible ai
        敏感|违规|违禁|违反|不安全|不合规|风控|内容(审核|审查|安全|过滤)",
    "context-window": Context = r"
        context (window|length|limit|size|overflow|shift)|max(imum)? (context|(prompt|input) (length|tokens)|model len|seq(uence)? len)|\bn (ctx|keep)<edge>
        (prompt|input|context|conversation|history|messages?|sequence|text)( (length|size))?<be> (too long|exceed|longer than|full<edge>)
        (input|prompt) (token count(\s|\()|tokens (limit )?exceed(s|ed)?(\s[^0-9]|[^\w\s]|$))|too many (input|total text) (tokens|bytes)|(of|the) input length|input length (and|is)
        exceeded model token limit|token limit exceeded( for (the )?(prompt|input)|:\s[0-9]+\s>)|exceeds the (max(imum)? (number of )?tokens|model(’s)? (max|limit|token))
        ran out of room|longer than the max|reduce the length of|content length exceeds|no kv cache slot
        上下文(长度|过长|超|窗口)|(输入|提示词|对话|消息)(内容)?(过长|太长|长度)|超长|超(过|出)了?模型",
    MODEL_LIMIT: UsageLimit unless [NotUsageLimit] = r"
        switch to another model now|(your|reached the) (opus|sonnet|haiku) (weekly |usage )?limit|(opus|sonnet) (weekly|usage) limit
        exhausted your capacity on this model|per day per (project per )?model|usage limit for this model",
    // Codex follows these words with an offer that depends on the plan, or with the server's promotion.
    "plan-limit": UsageLimit unless [NotUsageLimit] = r"(hit|reached) your<word>? usage limit",
    "no-credit": Quota = r"
        insufficient( (account|user|token|wallet|available))* (quota|balance|credit|fund|points)|requires more credits
        (balance|credits?|funds|points|wallet)<be> (low|insufficient|exhausted|depleted|not enough|required|empty|negative|zero|expired|run out)
        (out of|enough|no|no more|no remaining|all available|negative|(used|spent) all (of )?(your )?) (credits|balance|funds)
        payment (required|failed)|past due|unpaid|arrear|overdue|outstanding (invoice|balance)|please (top up|recharge)|add funds
        (spend(ing)?|hard) (limit|<cap>)|key limit exceeded|credits? limit (reached|exceeded)|exceeded current quota|set inference limit
        billing (limit|error|issue)|billing( account)?<be> (not (active|enabled)|disabled|closed)|enable billing
        (subscription|plan|trial|package|membership|licen[cs]e)<be> (expired|ended|over<edge>|inactive|cancell?ed|required)|no (active|valid) (subscription|plan|workspace)|no seats
        (余额|额度|配额|积分|点数|餘額|額度)(不足|不够|为零|已?经?(用尽|用完|耗尽)|已?超)|预扣费|欠费|请充值|续费|(套餐|订阅|会员|资源包)已?(到期|过期)",
    "budget-spent": Quota unless [TimeBudget] = r"
        budget( limit)?<be> (exceeded|reached|exhausted|spent)|(exceeded|over) budget|max budget",
    "usage-limit": UsageLimit unless [NotUsageLimit] = r"
        usage (limit|<cap>|not included|quota)|cost (limit|<cap>)|out of (extra )?usage|extra usage is required|included usage|run out of tokens|(hit|reached) your (limit|session|weekly|daily|monthly)
        (hour|hourly|session|plan|opus|sonnet|trial|lifetime) (token |request |message |cost |free |usage |rolling )?(limit|quota|<cap>|window)
        (daily|weekly|monthly|today’s)<word>{0,2} (limit|quota|<cap>|usage|budget|spend|allocation|request count)
        free (tier|plan|trial|usage) (limits? (ha|reached|exceeded)|only|exceeded|exhausted)|used up|billing (cycle|period)|allowance
        exhausted your capacity|quota (will (reset|refresh|be re)|resets)|models per day|too many tokens per day|per day per (project|user)
        reached the limit\.|upgrade to plus|out of (codex |free )?(messages|requests)|limit resets on\s|limit reached\s·\sresets|resets? at midnight|limit (of|for|on) your (current )?plan|add credits or|limit( value)?<is>0([^.0-9]|\.\s|\.?$)
        code<is>(1113|130[489]|131[01])<edge>
        (使用|用量|每日|每周|每月|今日|当日|单日|本周|本月)(量|次数|费用|调用|请求|免费)*(已?达到?)?(上限|限额)|(每日|每周|每月|总)(费用|使用)限制
        已用(完|尽)|明(天|日)再|次日|利用(制限|上限)|使用量の上限",
    "long-window": UsageLimit unless [BeforeDuration] = r"
        (per|by|each) (day|week|month)|/\s?(day|week|month)<edge>|\b[tr]pd<edge>|per 86400|24 hours|(for|again) today|tomorrow|(this|next) (week|month)
        每(天|日|周|月)|今(天|日)|本(周|月)(调用|请求|使用)",
    // Only a spent allowance takes hours to come back.
    "long-wait": UsageLimit unless [TierRate] = r"
        ((retry|try again|resets?)\s(after|in)|wait)\s([0-9]{5,7}\s?(seconds|s<edge>)|([3-9]|[1-9][0-9]+)\s?(hours|h[0-9\s.])|[0-9]+\sdays?<edge>)",
    // An offer to sell more shows a spent quota only if the text names no limit that resets.
    "upgrade-offer": Quota = "purchase more|upgrade (to continue|for more|your plan to (use|access))",
    "quota-exceeded": Quota unless [PerMinute] = r"
        quota<be> (exceeded|exhausted|reached|not enough|used up|depleted)|out of quota|plan and billing
        (exceeded|exhausted) (your |the )?(current )?quota",
    "missing-model": InvalidRequest = "model not found|(does|may) not exist or you",
    HTTP_401: Auth = r"<status>401<end>|\(401\)|\b401 unauthorized",
    STALE_RESPONSE: InvalidRequest = r"
        previous response (id )?(was )?not found|previous response with id|(invalid|unknown)\s`?previous response id",
    EMPTY_404: InvalidRequest = r"
        status 404 not found(:\s?(unknown error)?)?<stop>|404 status code \(no body\)",
    "credentials": Auth = r"
        unauthori[sz]ed|unauthenticated|not (authori[sz]ed|authenticated|entitled|eligible|licensed|subscribed|activated|approved)
        (authentication|authorization|permission) (error|fail|required|method)|auth( fail| required|_error)|(failed|unable) to authenticate|reauthenticat
        (invalid|incorrect|wrong|bad|missing|expired|revoked|no|no valid|no active) (x )?(api key|auth(entication|orization)|credential|bearer|access token|jwt)
        (invalid|expired) (token|grant|key|client)<edge>|expired token|(not load|unable to locate|default) credentials|security token|signature<be> (expired|not match|does not match)
        (key|token|credentials?|jwt|cookies?|login|session)<be> (expired|revoked|invalid|incorrect|rejected)|api key<be> (not |missing|required|empty)|set<word>{0,2} api key|as leaked
        (account|organi[sz]ation|workspace|project|user|key|token|access|api)<be> (disabled|deactivated|suspended|banned|blocked|not active|inactive|locked|frozen|deleted|on hold|restricted|revoked|denied)
        (account|access)<be> terminated|deactivated workspace|(been|is|was|are) (blocked|banned|suspended)|access program|use case details
        please (log|sign) in<edge>|not (logged|signed) in|(log|sign)(ging|ing)? in again|run /login|login<be> required|missing (scopes|environment variable)
        insufficient (permission|scope|privilege)|(no|lacks?|<not> have) (access<edge>|permission)|unrecognized client|must be verified|verify your (account|email|phone|identity|organi[sz]ation)|verification<be> required
        unsupported (country|region)|(territory|location|region|country)<be> not supported|(not (be )?|un)available (in|on|for) your
        restricted to|only allows|(customers|users|members|subscribers|plans?) only|(can’t|cannot) use this model|terms( of service)?<be> not accepted|(allow(ed)?|white|black|block) list|captcha|attention required|auth credentials found|your ip( address)?\s(is|has|was)\s
        无效的?\s?(令牌|密钥|api key)|(令牌|密钥|凭证|凭据|登录|(token|key)\s?)已?(无效|失效|过期|错误|状态不可用|验证失败)|(认证|鉴权|授权|身份验证)失败
        未授权|无权|权限不足|没有权限|封禁|封号|(被|已)(禁用|停用|冻结)|未(开通|登录|实名)|实名认证|请先绑定|仅(限|对)|无法使用该模型|不在允许|账(号|户)已被?(删除|注销)|(黑|白)名单|重新登录|認証",
    // Only the user can sign in, whatever status the gateway gives to that instruction.
    "login-required": Auth = r"
        (run|execute|use)\x20([^\x20,;]+\x20){0,3}[`'\x22/-]{0,2}(log|sign)-?in<edge>|(log|sign) in (first|to continue|before|required)|authenticate first
        (must|need to|needs to|have to|please) (re )?((log|sign) in|authenticate|authori[sz]e)<edge>|re (log|sign) in<edge>
        no (stored |saved |cached )?credentials?<be> (found|configured|provided|stored|loaded)|credentials?( file)?<be> (not (found|configured|set|provided)|missing)
        (请|請|需要?)(先|重新|完成|进行)*(登录|登陆|登入|登錄|授权|认证|身份验证)|(运行|执行|使用|通过|執行)[\x20-\x7e]*(login|登录|登陆)|尚未(登录|登陆|登入|认证)
        (未找到|找不到|未配置|缺少|没有找到)(可用|有效|任何)?的?(登录|\s?api\s?)?(凭证|凭据|密钥)|no (account|user|one)<be> (logged|signed) in|ログイン(して|が必要)",
    "forbidden": Auth unless [UpstreamFault] = "forbidden",
    "refresh-refused": Auth unless [RefreshOutage] = "refresh token|could not be refreshed",
    // gRPC gateways refuse too quick a request in these words too.
    "denied": Auth unless [Pace] = "permission<be> denied",
    "unknown-model": InvalidRequest = r"
        (model|deployment|engine|route) not (found|exist|supported)|(unknown|invalid|unrecognized|no such) (model|provider|deployment)|not a valid model|no configured
        (does|may) (not|n’t) exist|decommissioned|(is|been|was) (deprecated|retired|discontinued|sunset|removed)|permanently|no longer (available|supported|offered)|end of life
        no (endpoints?|providers?|routes?|models?|channels?) (found|configured|match|for model|that support)|no (allowed|matching) (provider|endpoint|route|model)
        no available channel|get channel failed|provider not provided|supporting model|(none|not one) of the accounts|model price|isn’t mapped|try pulling
        (unable|failed) to load (the )?model|error loading model|no models?<be> loaded|runner (process (has terminated|no longer)|has unexpectedly stopped)|do load request
        (cuda|rocm|hip|cublas|vulkan) error|ggml assert|engine core initialization|misconfigur|config(uration)? (error|problem)
        无可用渠道|支持模型|不存在|未配置|未找到|找不到|已(下线|下架|弃用|停止服务)|渠道已(关闭|删除)|未知的?模型|模型名称?(错误|有误|不正确)|配置(错误|有误)",
    "wrong-address": InvalidRequest = r"
        cannot (post|get)\s/|(unknown|unexpected|no such) (request )?(endpoint|url|path|route)|no (handler|static resource)|(been|was) moved to
        (failed to parse|malformed) url|missing address|requested url was rejected|(路径|地址)(错误|有误)",
    // Each try is billed, and ends in the same way.
    "unreadable-answer": InvalidRequest = "failed to parse response completed|missing field",
    "gateway-bug": InvalidRequest unless [Garbled] = r"
        (key|attribute|index|name|unbound local|reference|syntax|range|import|not implemented|zero division|recursion|assertion|unicode (en|de)code) error[:(]
        (has|have) no attribute|object (is not|of type|can’t be)|not (subscriptable|iterable|callable|json serializable|a function|defined<edge>)|no module named
        cannot (read|set|destructure|access) (propert|local)|(undefined|null) is not|positional argument|indices must|to unpack|can only concatenate|unhashable|codec can’t
        (null|nil) (pointer|reference|map)|object reference not set|(index|bounds) out of (range|bounds)|interface conversion|class cast|divi(de|sion) by zero
        no such (table|column|file)|\be(noent|acces|perm|nospc|rofs|isdir)<edge>|maximum (recursion|call stack)|stack overflow|circular (structure|reference)|unwrap\(\)
        violates<word>{1,2} constraint|read only file system",
    "too-large": InvalidRequest = r"
        too (large|big)|used 0,\srequested|size (limit|exceed)|exceeds? (the )?(max(imum)? )?(allowed )?(size|length)|length limit exceeded
        max output tokens<edge>|output token maximum|(string|array|header|uri|url) (above max|too long)|(请求体?|文件|图片|内容)(过|太)大",
    "bad-request": InvalidRequest = r"
        unprocessable|method not allowed|validation (exception|error|failed)|failed precondition|unimplemented|<grpc>(out of range|already exists)
        (invalid|illegal|unknown|unrecognized|unexpected keyword|missing required|missing) (request )?(param|argument|value|field|name|variant|schema|image|tool|input|role)
        invalid (encrypted|signature|url|base64)|not persisted|no tool (output|call) found|without its required|thought signature|tool use (failed|concurrency)|duplicate (item|tool|function)
        extra inputs|additional properties|field required|malformed (input|request)|improperly formed|builder error|valid image|cannot unmarshal
        (^|(is|are|message|error)\W{1,4}|:\s)not implemented|jinja|(prompt|chat) template|newer version|to the latest version|(client|version)<be> (too old|outdated)
        expecting (property name|.,. delimiter)|failed to (deserialize|serialize|marshal|convert|translate|transform|parse (the )?(grammar|request|messages|tools))
        (convert request|conversion|translation) (failed|error)|unexpected (message )?role|too many (images|tools|functions|messages|redirects)|loop detected|could not be (decrypted|verified)
        (参数|请求格式)(错误|有误|无效|非法|校验|不正确)|(无效|非法)的?(请求|参数|模型)|不支持|(仅|只)支持|不允许|不合法|不能为空|缺少|必须|未(设置|启用|实现)",
    "refused-wording": InvalidRequest unless [Garbled] = r"
        \bnot found|not found (error|exception)|unsupported|<not> (support|allowed|permitted|enabled|configured)|turned off
        \binvalid([\s:.,\x22]|$)|(is|are) required|must\s([^wsrt]|s[^l]|re[^t]|t[^r])|requires\s|cannot be (empty|used|modified)
        only (available|support|accept)|<not> available (for|to|with|in|on this)<edge>|unknown method|is missing|(input|messages?|prompt|contents?) (is|are) empty",

    // Permanent, by status or type alone.
    "http-403": Auth unless [UpstreamFault] = r"<status>40[37]<end>|\(403\)",
    "http-402": Quota = r"<status>402<end>|\(402\)",
    "http-4xx": InvalidRequest unless [RetryInvited, UpstreamFault] = r"
        <status>4(0[0456]|[13-9][0-9]|2[0-8])<end>|\s(\(4(00|04|13|22)\)|4(00|04|13|22)\s\{)
        bad request",
    "invalid-request-type": InvalidRequest unless [TransientCode, RetryInvited] = "invalid request",

    // There is no end to the ways of saying that money ran out, so its mere mention counts.
    "money": Quota unless [Pace] = r"
        (credits?|balance|funds|billing|subscription|payment|invoice|wallet|purchase|paid)(<edge>|_|error)|quota|充值|余额|额度|配额|套餐|积分|订阅|付费",
    // Nor to the ways of finding fault with a request, which gateways often do inside a 500.
    FAULT_FINDING: InvalidRequest unless [Passing, Garbled] = r"
        (type|value|template|schema|serialization) error(\(|:\s?[^{\s])|(argument|illegal state|invalid operation|format) exception|assertion|panic
        expected<words>?,?\s(but|got|found|received)\s|(should|has to|have to|needs to) (be\s['`\x22]|be\s(an?|one|in|at|less|greater|between|set|the)\s|have|not|match|contain|start|end)|(cannot|can’t) (have|contain|use|be (null|blank|set|combined))|(greater|larger|less|longer) than|is too (long|short|small)|(is|are) (allowed|accepted|supported)|\bno\x20([a-z0-9]+\x20){1,2}(found|provided|specified|given)|(does|do|did) (not|n’t) (match|accept|allow|contain|have|conform)
        mismatch|(is|are) incompatible|incompatible with|incorrect|illegal|malformed|corrupt|unrecogni[sz]ed|(is|of|convert)\sundefined|missing|disabled|deprecated|duplicate|unacceptable|wrong (format|type)|not understand|exceeds?\s|adjust your|at (most|least)\s[0-9o]|out of range|not (a |been )?(valid|set|recognized|installed|compatible|deployed|specified|provided|issued)
        (failed to|unable to|cannot|can’t|could not|couldn’t|error)\s(load([^\s]|\s[^b])|find|open<edge>|appl|render|tokeni[sz]|encod|decrypt|compil|infer|determin|download|extract|count|(process|decod|pars)[a-z]*\s(the\s)?(image|file|input|prompt|audio|pdf|tool|schema))
        (max tokens|tool choice|response format|reasoning effort|parameter|environment variable)(\s|$)|(messages|tools|input)(\[|\.)[0-9]|invalid_
        转换(失败|错误)|不匹配|不正确|不兼容|无法(识别|解析)|超出范围",

    // Transient. Wording that names the cause comes before the envelopes that carry it.
    "overloaded": Capacity = r"
        overload|(at|over|no|out of|insufficient|not enough|lack of)( (full|max|maximum|model|available|spare))? capacity|flex unavailable
        capacity<be> (unavailable|exceeded|exhausted|constrain|limit|reached|full|issue|error)|insufficient system resource<edge>|resources?<be> unavailable
        (high|heavy|peak|excessive|unusual) (demand|load|traffic|volume|usage)|under load|(load|demand|traffic)<be> high|(load|traffic) (shed|spike|surge)|back pressure|saturated|congest|swamped|overwhelmed|running (too )?hot
        (is|are|too|llm) busy|(<server>|system|model|slots?|gpus?)<be> busy|queue<be> (full|exceeded)|too many (pending|queued)|max(imum)? pending requests|no kv space
        model<be> (not ready|loading)|is (currently|still) loading|loading model|cold start|scaling up|<status>529<end>
        负载(已?饱和|过高|较高|已满|已经?达到?)|容量(上限|不足|已满)|过载|繁忙|(服务器?|系统)正?忙|拥(挤|堵)|(访问|请求)量(过|较|太)大|(算力|资源)(不足|紧张)|队列已满|排队|高峰
        過載|訪問量過大|混雑|混み合|過負荷",
    "rate-limited": RateLimit = r"
        rate limit|(request )?rate<be> (exceeded|high|increased)|too many<word>? (requests|tokens|connections|calls)|too (quickly|fast|frequent)|throttl|slow down|limiting requests
        (concurren(cy|t [a-z]+)|parallel requests?|speed|frequency|burst|[tr]pm|[qr]ps|qpm)(( request)? limit|<be> (exceeded|reached))|max(imum)? (concurren|parallel)|high concurrency|limit (requests|burst rate)
        resource<be> exhausted|(requests|tokens|queries) per (min|sec)|quota exceeded|exceeded your current quota|<soon>
        cooling down|(model|in|on) cooldown|accounts<be> limited|no deployments available
        限流|限速|流控|速率(限制|超|过)|频率(过高|过快|太|超|限制)|频繁|并发(数|量|请求)*(过高|过多|超|已?达|已满|限制|上限)|请求(数限制|次数过多|过多|太多|(速度)?(过|太)快)|冷却|頻繁|レート制限",
    "http-429": RateLimit = "<status>429<end>",
    "handshake-cut": Network = r"
        handshake(:\s| )(eof|time|unexpected eof|interrupted)|before secure tls|ssl error syscall|eof occurred|terminated the handshake",
    "no-upstream": Server = r"
        no (available|healthy|idle|free|live|ready|usable|eligible|active)( |\x20([a-z0-9]+\x20){1,2})(account|<server>|slot|key|device|host|deployment|token)
        no (auth|accounts?|<server>|slots?)<be> (available|healthy|ready)
        (<server>|all (upstream )?(accounts|slots))<be> (un(available|healthy|responsive)|down<edge>|offline|not (available|responding|ready)|restarting|rebooting|draining|shutting down|starting|initializing)
        model is ((currently|temporarily) (un|not )available|down<edge>)|warming up|<degraded>|(under|for|scheduled|undergoing) maintenance|maintenance (mode|window)|(experiencing|having|ongoing|temporary|transient|due to)<word>{0,2} outage|service (disruption|interruption)
        circuit( breaker)?<be> (open|tripped)|(没有|暂无|无)可用的?(账号|账户|上游|供应商|节点|实例|资源|服务)|熔断|维护中|正在(维护|重启|启动)",
    "http-5xx": Server = "<status>5[0-9][0-9]<end>",
    "server-error": Server = r"
        (server|backend|system) (had an |side )?(error|issue|failure|fault)|error occurred on the server|internal (server|service|failure|error (has )?(occurred|encountered|during|while))|(^|:\s)internal error\.?$
        (had|hit|encountered|experienced|returned) an? (internal|unexpected|server) (error|problem|issue)|(having|experiencing)<word>? (trouble|issues?|problems?|difficulties)
        bad gateway|gateway time ?out|service<be> unavailable|upstream connect error|origin (is unreachable|web server)|<grpc>(unavailable|internal|aborted|data loss)<edge>
        error occurred while processing|unexpected error during processing|model (stream )?error exception|type<is>api error|finish reason<is>(network )?error
        something went wrong|unable to process your request
        内部(服务器?)?(错误|异常)|(服务(器|端)?|系统)(暂时?|内部)?(不可用|错误|异常|故障|出错|开小差)|网关(错误|超时|异常)",
    "broken-response": Stream = r"
        idle timeout|mid (response|stream)|(decoding|reading) (the )?(server )?response|premature(ly)? (close|end|eof)|stopped (arriving|responding|sending)
        websocket (error|closed|transport error|connection (limit|closed|reset)|response|request|stream|protocol)|closing handshake|no close frame|keepalive ping
        abnormal closure|closed abnormally|(received|close)\s10(0[16]|1[1-4])\s\(
        incomplete (chunked|read|message|body)|response body error|closed before (response|message)|(^|error:\s)terminated\.?$|above may be incomplete
        (empty|truncated|malformed|incomplete|unparse?able) (response|stream|completion|reply)|(response|reply)( body| stream)?<be> (truncated|cut off|interrupted|empty|incomplete)
        ended (without|before|unexpectedly|early|prematurely|abruptly)|(without|missing|no) (an? )?(finish reason|terminal event|message stop)|anchor<be> expired
        (contained|returned|with) no (choices|content|candidates)|not provide any assistant|without (sending|receiving|producing) any|no completion event|end of stream|error in (input|body) stream
        (did|does) (not|n’t) (receive|get|respond)|no (response|reply|data|chunks?) (from|received|was received)|(failed to|unable to|could not|couldn’t) (stream|(get|receive|read) (an? |the )?(response|reply))
        no<word>{0,3} (event|data|token|chunk|output|response|byte|activity)s? (within|for|in|after)\s[0-9]|(response|stream) body<be> (<broken>)|(failed|unable) to read<word>{0,3} stream
        (transfer encoding|content length|chunked encoding) error|payload is not complete|bytes remaining|transfer closed|partial file|bad record mac
        http/?2:? (protocol|stream|error|request|framing)|h2 protocol|goaway|rst stream|refused stream|enhance your calm|received from peer|not closed cleanly|quic protocol
        空响应|(响应|回复|返回)(内容)?(为空|不完整|中断|被截断)|(未收到|没有|无)响应",
    // The same words about a request mean that the client sent half of one.
    "cut-body": Stream within [Reply] = r"
        unexpected end of (json|input|data)|unterminated string|eof while parsing",
    "unreachable": Network = r"
        error (sending request|trying to connect|communicating with)|request to\shttps?:[^\x20]+\sfailed,\sreason|(failed|unable|could not|couldn’t|cannot|can’t) (to )?(connect|reach|establish|resolve (the )?(host|proxy|address|name|dns|api\.))
        unreachable([^\s]|\s[^c]|$)|be (contacted|reached|established)|touch upstream|dispatch failure|no route to host|(host|network)<be> (down|unavailable)
        connect(ion)?\s(error|issue|problem|abort)|pool<be> exhausted|(connect(ion)?( attempts?)?|socket|tunnel|transport)<be> (<broken>|refused|fail|closing|hang up|disconnected)|connection\x20(to|with)<words>\x20(<broken>|failed|refused)
        (lost|dropped|broken) (the )?connection|disconnected from|hung up|close notify|(other side|peer|server|remote( end| host)?|upstream)<be> (closed|disconnected|reset)|(reset|closed) by (the )?(peer|remote|server)|actively refused
        forcibly closed|broken pipe|unexpected (eof|end of (file|stream))|:\seof<edge>|closed (network connection|channel)|failed to respond
        econn(reset|refused|aborted)|\be(timedout|sockettimedout|notfound|net(unreach|down|reset)|host(unreach|down)|pipe|addrnotavail|ai again)<edge>|und err|wsaeconn
        (os error|errno|winerror) (-[23]|32|5[014]|6[015]|10[0134]|11[013]|1005[0134]|1006[015]|1100[124])<edge>|curl(: \(| error )(6|7|18|28|35|52|55|56|92)<edge>
        err (network|internet disconnected|name not resolved|empty response|address unreachable)|(socket|connect|unknown host|no http response|http io) exception
        dns (error|lookup|resolution|fail|query)|name resolution|lookup address|(dial|read|write) tcp|exceeded with url|(no such|unknown) host|host not found|getaddrinfo|name or service not known|no address associated|nodename nor|server misbehaving
        network( connection)? (error|failure|issue|problem|request failed)|connection<be> (unreliable|unstable|offline)|fetch failed|failed to fetch|waiting for network
        not connected to the internet|(your|no) (network|internet) connection|remote protocol error|http(x|core)\.(read|write) error|error occurred while sending the request
        (连接|链接)(已|被|意外|异常)*(失败|超时|重置|拒绝|中断|断开|关闭|错误|异常|丢失)|无法(连接|访问上游)|网络(错误|异常|超时|故障|波动|不稳定|不可达)|强迫关闭|积极拒绝|域名解析
        接続(エラー|に失敗|できません)",
    "connection-error": Network unless [CatchAll] = "connect(ion)? error",
    "stream-cut": Stream = r"
        stream(ing)?<be> (<broken>|ended|failed|truncated|(read|decode) error|stalled|timeout)
        (closed|ended|dropped|reset|terminated|interrupted|cut|lost) (the|our) (stream|response|connection|socket|websocket)
        (stream|websocket|socket|response)\x20(from|to)<words>\x20(<broken>|ended|failed|stalled|truncated)
        code:?\s1006<edge>|流(式)?(响应|传输|输出)?(意外|异常|提前)?(中断|断开|结束|关闭)",
    // Codex wraps every refusal that it does not know in the words of a broken stream. So those
    // words count when they stand alone, or when what they wrap speaks of the way or of chance.
    "stream-envelope": Stream unless [Wrapped] = "stream<be> (disconnected|error)",
    "stream-transport": Stream within [Wrapped] = r"
        transport|websocket|socket|\b(io|os|tls|ssl|utf 8|protocol|internal|unknown|unexpected|upstream) error|\bsse<edge>|eof<edge>
        fatal alert|handshake|close frame|received 10[01][0-9]<edge>
        timeout|stall|truncat|closed|dropped|completion:\sstream|response\.failed|went wrong
        never( (fully|got|been))? (arriv|came|finish|complet|receiv|deliver|terminat|resum|sent|end)|(not|didn’t) (arriv|come|finish)|nothing (more|else|further|arrived|came)
        (final|last|terminal|terminating|closing|completion|completed|done|end|stop) (event|chunk|frame|marker|packet|byte|signal)|no (more|further) (data|events|bytes|chunks|output)
        (went|gone|fell) (away|silent|quiet|idle|dead)|hung<edge>|vanished|disappeared|lost<edge>|gave up|restart|crashed|(stopped|ended) (early|short|abruptly|too soon)|response\.completed|end of (input|data)|(only|after) (half|part) of|(cut|broke|broken) (off|short)|(mid|half|part) way|mid (sentence|answer|reply|generation|flight|transfer)
        (response|reply|answer|output|body|data|events|chunks|feed|channel|link|server|peer)<be> (just |suddenly )?(<broken>|ended|stopped|ceased|halted)|\s(the|event) stream|connection|network
        failed to (parse|read|decode|send)|upstream (request |response )?(fail|returned)|unavailable
        [.:]\s(please\s)?(try again|retry( the (task|turn|request))?)(\.|;|$)|中断|断开|请重试",
    "http-408-409": Server = "<status>40[89]<end>|conflict error",
    "upstream-failed": Server = r"
        upstream( (request|service|server|provider|model|api))* (error|fail|unavailable)|provider returned (an )?error|(do request|routing) failed|all (providers|upstreams|backends) failed
        上游(服务|接口)?(错误|异常|故障|请求失败|不可用)|请求上游(地址)?失败",
    "timed-out": Network unless [LocalProcess] = r"
        timed out|timeout(<edge>| (error|exception|exceeded))|time-out|deadline<be> (exceeded|elapsed|expired|passed|reached)|request budget|(took|taking) too long|超时|逾時|タイムアウト",
    "try-again-later": Server = r"
        (temporar(y|ily)|transient|intermittent|momentar(y|ily))<word>? (error|issue|failure|fault|problem|glitch|unavailable|unable|down)|(usually|likely|probably) (temporary|transient)
        (check|come) back (later|soon|shortly|after|in a)|on our (end|side)|you can retry your request|try your request again|(retr(y|i)able|transient|should retry)<is>true|safe to retry
        (try again|retry( (the|your) request)?) (later|shortly|soon|momentarily|with (exponential )?backoff|in a (moment|few|little|bit|while|minute|sec)|after (a|some|the cool))
        (^|[.,;:!]\s)(please\s)?(retry|try again)([.!]\s|[.!]?(\x22|$))|error occurred[,.]\s(please\s)?(retry|try again)|wait (a (moment|few|bit|little)|before (re)?trying)
        稍(后|後|候|等)(片刻)?，?(再|重)(试|試|尝试)|暂时(不可用|无法)|しばらく(して|待って|経って)",
    // Nothing permanent was named, and the server says when to come back.
    "asks-to-wait": RateLimit = r"
        (try again|retry)\s(in|after)\s[0-9]|retry after<is>[0-9]|(^|[.,:]\s|please\s)wait\s(for\s)?~?[0-9]|(秒|分钟)后(再|重)试",
}
