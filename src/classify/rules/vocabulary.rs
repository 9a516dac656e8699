//! The words that provider errors are made of. A message with many others is someone's answer.

/// Each word also stands for itself with `s`, `d`, `ed` or `ing`. In Chinese, each character
/// counts as a word.
pub(in crate::classify) const WORDS: &str = "
    a about above after again against all an and another any are as at be because been before being
    between by can cannot could do due during few for from had has have if in into is it its may
    more most much must neither no nor not of off on or our out over per please so some sorry than
    that the their there they this to too until up us via was we were what when which while will
    with within without would you your

    abnormal abnormally abort aborted abrupt abruptly accept access account active actively add
    address adjust agent ahead alert allocate allow amount answer api apologies apologize appear
    apply appreciate approximately argument arrive arriving assistant attempt auth authentication
    automatically available await away back backend backoff bad balance became began behind big
    billing bit body breaker bridge brief briefly broke broken budget burst busy byte call calling
    came cancel capacity capped carry category cause center certificate changing channel chat check
    choose chunk circuit close closing closure cluster code cold come communicate communicating
    communication compact complete completely completing completion concurrency concurrent conflict
    congested connect connecting connection connectivity consider console constraint contact
    contacting content context continue conversion cool cooldown cooling couldn couple crash crashed
    credential credit current currently cut data day deadline decode decoding default degraded delay
    deliver demand deployment dereference despite detail details detect device dial did didn died
    different difficulties difficulty disconnect disconnection disrupt disruption dns does doesn don
    down downstream draining drop dropped dying early edge elapsed elevated eligible empty encounter
    end endpoint engine ensure entirely eof error establish establishing event exceed exception
    excessive execution exhaust exhausted existing experience experiencing expire exponential extra
    fail failure fallback falling fault faulty fetch final finish firewall first five flaky flex
    forbidden forcibly four frame frequency frequent frequently full further gateway gave generate
    generating generation get give given giving glitch going gone got group half halfway handle
    handling handshake hang having header healthy heavy help hiccup high hit host hour http hung id
    idle immediately inactive inactivity incident include incomplete inconvenience increase
    increasing inference information input instability instance insufficient intercept intermittent
    internal internet interrupt interruption invalid invoke invoking isn issue issuing json
    keepalive key kill known last latency later latest learn leaving length level likely limit
    little load local localhost lock locked long lookup lose losing loss lost low machine made
    maintenance malformed many mapped max maximum memory message method mid midway min minute
    minutes misbehaving missing mode model moment momentarily ms name negotiation network nil none
    normally nothing null number occurred offline ongoing oops open opening operating operation
    organization origin os other outage output overload overloaded overwhelm packet page panic
    parallel parameter parse parsing partial partway pass patience payload peak peer pending perform
    period persist persistent ping pipe plan pointer policy pool poor possible possibly post
    premature prematurely pressure prevent previous pricing problem process produce producing
    profile progress prompt protocol provide provider proxy query queue quickly quota ran rate raw
    reach reachable reaching read reading ready reason receive receiving reconnect recoverable
    reduce reducing refer refresh refusal refuse refusing reject rejection relay remote repeat
    repeatedly replica replied reply report request require resend reset resolution resolve
    resolving resource respond response restart restrict resubmit resulted retriable retries retry
    retryable retrying return revoked right route routing rpm run running runtime safe saturate
    saturation say scale sec second secure see seem select selected send sending sent serve server
    service serving session setting several severe severed shed shedding short shortly should shut
    shutting side silent silently size slot slow smoothly socket something soon speed spike sse ssl
    stability stall status still stop stopped stream streaming stuck submit sudden suddenly support
    surge switch system t take taking talk talking target task tcp temporarily temporary ten
    terminal terminate termination text three threw throttle throttling through throughput tier time
    timeout timing tls token took tool total tpm trace traffic transient transport tried trouble
    truncate try trying tunnel turn two type unable unauthorized unavailable under unexpected
    unexpectedly unfinished unfortunately unhealthy unknown unparsable unreachable unresponsive
    unstable unsuccessful unusual unusually upgrade upstream url usage use user usually valid
    verbose very visit volume wait waiting warm warning wasn web websocket went window worker wrong
    yet

    ceased disappeared halted happening keep marker never quiet vanished

    connectex errno getaddrinfo getsockopt nodename recv servname syscall write wsarecv wsasend

    ai alibaba amazon anthropic antigravity aws azure bedrock cc cerebras claude cloudflare codex
    cohere com copilot dashscope deepseek face fireworks foundry gemini github google gpt grok groq
    haiku hugging kimi kiro litellm llama llm lm microsoft minimax mistral moonshot nvidia oauth
    ollama openai openrouter opus perplexity qwen re s sonnet studio together ve vertex vllm
    windsurf xai zhipu

    连 接 请 求 失 败 错 误 异 常 出 生 成 响 应 调 用 上 游 模 型 服 务 器 端 代 理 转 发 系 统 口
    网 络 超 时 过 于 频 繁 稍 后 再 重 试 当 前 分 组 负 载 已 饱 和 暂 不 可 忙 秒 钟 在 限 流 制
    速 率 达 到 并 数 高 内 部 关 渠 道 账 号 户 队 列 所 有 无 法 返 回 状 态 码 余 额 度 足 令 牌
    效 期 中 断 开 您 的 了 等 待 访 问 量 大 或 多 次 未 知 目 标 计 算 机 积 极 拒 绝 远 程 主 强
    迫 闭 抱 歉 较 均 排 供 商 熔 切 换 其 他 者 该 本 新 送 没 资 源 一 个 低 降 尝 快 总 提 满 由
    耗 尽 被 读 取 式 控 耐 心 集 群 池 空 节 点 密 钥 該 當 訪 問 過 請 後 試 頻 意 外 结 束 收 任
    何 解 析 域 名 握 手 故 障 维 护 拥 挤 峰 触 遇 临 现 与 向 至 从 候 片 刻 完 整 终 止 丢 传 输
    波 动 稳 定 力 紧 张 太 容 为 信 息 类 联 客
";
