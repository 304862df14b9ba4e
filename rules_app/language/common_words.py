"""Words that say nothing about whose task it was, and given names that do.

A word that is missing here is treated with suspicion, so a gap costs some readability and no privacy. Words
for health, belief, family, money troubles and the like are left out on purpose.
"""

import re
from collections.abc import Iterator

from rules_app.language.verbs import IRREGULAR_PAST, VERBS
from rules_app.language.words import FUNCTION_WORDS, vocabulary

GRAMMAR = FUNCTION_WORDS | vocabulary("""
    above according across actually against ago ah ahead almost alone along already alright although among
    another anyone anything anyway around away behind below beside besides between beyond despite down during
    else enough even everyone everything except far few further hasn haven hence herself him himself however
    indeed inside itself later least less like many maybe meanwhile might mine more most much myself near
    neither next nobody none nothing now often oh ok okay once one ones only other others otherwise ours
    outside over own per perhaps plus quite same several since someone something sometimes soon still
    therefore though through throughout thus today together tomorrow tonight toward towards twice under upon
    via well whatever whichever whom whose within wouldn couldn yes yesterday yet yours yourself
    hi hello hey dear thanks sorry regards cheers sincerely welcome bye goodbye mr mrs ms miss dr sir madam
    two three four five six seven eight nine ten first second third last
    auch bevor bin bis da damit dann dass dein deine dich diese diesem diesen dieser dieses dir doch durch er
    erst etwas euch gegen habe haben hat hätte hier ich ihm ihn ihnen ihr ihre ihrem ihren ihrer ihres kann
    können mal man mehr mein meine meinem meinen meiner mich mir nach noch nur ob ohne schon sehr sein seine
    sich sollte über um uns unser unsere unter vom vor war weil wenn werde wie wir wird wo wurde zuerst beim
    hallo liebe lieber geehrte geehrter danke dank vielen grüße grüßen gruß freundlichen guten herr frau
    ai alors après aurais aussi avant avez avoir c cela cet cette chez comme dois donc dû elle été être faut
    fois ici j je leur lui ma mais mes moi mon n nos notre nous où plus qu quand qui sa sans ses si sont
    suis très tu vos votre bonjour cher chère merci cordialement madame monsieur
    antes aquí como cuando debería debo desde después donde ella era es esa ese eso esta está este esto fue ha
    haber hasta hay he le más mi mis muy pero porque si sin sobre soy sus también te tu usted vez ya yo
    hola gracias saludos estimado estimada señor señora ao às ela ele eu foi isso meu minha nas nos seu sou
    sua você olá obrigado obrigada alla anche ciao della dopo grazie gentile ho io mia mio nel prima sono suo
    aan bij dat een het ik je jij maar met mijn naar niet om op te uw van voor wij zijn beste
    а бы был была было вам вас ваш ваша вы да до его ее если же за как мне мой моя мы надо но нужно о он она
    от перед после при сначала так то у уже что чтобы это я здравствуйте спасибо уважаемый уважаемая
    من تو ما شما او آن اگر تا هم قبل بعد بود هستم سلام في على إلى عن مع هذا أن لا يجب أنا
    है हूँ और का की के को में से
""")
_ORDINARY = vocabulary("""
    ability able absolute acceptable account accuracy accurate action active activity actual addition
    additional advance advice affect afternoon agent agreement air airline airport allowance alternative
    amazing ambiguous amount analysis announcement api apologize apology app appear applicable application
    appreciate approach appropriate approval approximate area argument arrival arrive article assist
    assistance assistant associate assumption attachment attempt attention audience author automatic
    availability available average aware bad bag baggage balance basic basis become beginning behavior
    behaviour believe benefit best better big bill billing bit blank blog board body booking bot bottom box
    brand brief broken budget bug bullet business busy button buy cabin calculation calendar cancellation
    cannot capital card care careful carrier carry cart case cash category cause center centre certain
    certificate chance channel character chat cheap checkout choice circumstance city claim clarification
    clarify class client cloud code colleague column come command common communication company comparison
    compensation complaint completion concern concise condition confirmation conflict confusion connection
    consent consistent constraint content context conversation correction cost country coupon course cover
    coverage criteria currency current custom customer daily damage dark dashboard data database day deadline
    deal decision delay delivery department departure depend depart description desire destination detail
    difference different difficult digit direct direction directory discount done double due duplicate
    duration early easy economy effect effective efficient effort eligibility eligible emoji employee empty
    engineer enjoy entire entry environment equal error essential evening event evidence exact example
    excellent exception exchange exclamation excite exist expense expensive experience expire explanation
    explicit extra fact fail failure fair false fare fast fault feature fee feedback feel field figure final
    fine firm fit flight fly folder form formal free fresh friendly front full function fund future gate
    general gift glad goal gold good goods great guest guidance guide guideline half happen happy hard hashtag
    head header heading headline hear helpful high history home hope hotel hour human id idea identical
    identify identity image immediate impact important inconvenience incorrect increase individual info
    information initial input inquiry instance instruction insurance integration intend intent interest
    internal introduction invalid inventory invoice irrelevant item itinerary job journey json key kind know
    language large late launch layover leg length lesson letter level library life light likely limitation
    line little live local location logic login long loop lose low luggage mail main major manager manual
    market material matter maximum mean media meet meeting member membership memory menu method middle minimum
    minor minute miss missing mistake mobile mode model modification modify moment money month morning
    multiple name natural necessary negative network new news newsletter nice night normal notice
    notification notify object observation occur office official old online operation operator option optional
    origin original outbound outcome overall overview owner pack package page paragraph parameter parcel part
    partial particular partner party passenger password past path patience pattern payment pdf pending people
    percent perfect perform performance period permission permit person personal phone photo picture piece
    plain platform pleasure policy polite portal position positive possible potential practice precise
    preference premium previous price primary prior priority private pro problem procedure product production
    professional program progress project promotion proper property public purchase purpose quality quantity
    queue quick random range rate reader ready real receipt receive recent recipient recommendation regard
    regular relate relevant reminder replacement representative requirement reservation reserve resolution
    resource response rest restriction result reviewer right risk role room row safe safety sale sample scope
    score screen script seat section secure security see seem selection sell sender sense sentence sequence
    server service session setting shipment shop short side signature silver similar simple single site
    situation size small smooth social software solution space special specific specify speed staff standard
    statement status step stock straight strategy strict string strong stuck style subject subscription
    succeed success successful sufficient suggestion suit suitable summary summarize system table task tax
    team technical template term text thing thorough thread ticket tier time timeline tip title tone tool top
    topic total touch transaction travel trial trip trouble true unable unavailable unclear understand
    unfortunate unit unknown unnecessary unsuccessful upcoming urgent url usage useful user usual valid
    validation value variable various verification version video voice voucher want warehouse warm warning
    warranty way web website week weekend weekly weight whole wide window wish wonderful word workflow world
    worry worth wrong year zone apartment street road postcode zip birth called named given taken gone seen
    shown chosen known forgotten hidden black white red green blue brown yellow grey gray young king
    hmm segment setup outgoing incoming inbound nonstop
    flat suite floor east west north south coast international
    monday tuesday wednesday thursday friday saturday sunday january february march april june july august
    september october november december english german french spanish
    angaben antwort antworten anfrage bestätigen bestätigung bestellung betrag buchung datum fehler frage
    fragen kunde kunden kundin lieferung nächsten prüfen rechnung rückerstattung status suchen zahlung adresse
    client cliente commande confirmer demande demander erreur facture livraison montant paiement prochaine
    remboursement répondre réponse réservation vérifier comprobar confirmar entrega envío factura importe pago
    pedido pedir preguntar próxima reembolso reserva responder respuesta verificar resposta ordine rimborso
    risposta verificare bestelling klant заказ заказа клиент клиента ответ проверить проверять статус возврат
""")
# Channels and tools that millions use. Those for dating, health or betting are left out, as are surnames.
_PRODUCTS = vocabulary("""
    airtable amazon amex android ansible asana atlassian aws azure bitbucket bluesky chatgpt chrome chromium
    cloudflare confluence datadog debian dhl discord docker dropbox ebay etsy excel facebook fastapi fedex
    figma firefox flask git github gitlab gmail google grafana graphql heroku hubspot instagram intercom ios
    ipad iphone java javascript jira kotlin kubernetes linkedin linux macos mailchimp markdown mastercard
    mastodon microsoft mongodb mysql nginx nodejs notion openai oracle outlook paypal pinterest postgres
    postgresql powerpoint python quickbooks react reddit redis safari salesforce sentry shopify skype slack
    snapchat spotify sqlite stripe substack telegram terraform tiktok trello twitch twitter typescript ubuntu
    vercel whatsapp wikipedia wordpress youtube zapier zendesk zoom
""")
_COMMON = GRAMMAR | _ORDINARY | _PRODUCTS | VERBS | IRREGULAR_PAST
GIVEN_NAMES = vocabulary("""
    aarav aaron abdul abdullah abigail adam aditya adrian agnieszka ahmad ahmed aiko aisha akira alan albert
    alberto alejandro aleksandr alessandro alex alexander alexandra alexei ali alice alicia amanda amara
    amelia amina amir amit amy ana ananya anders andre andrea andreas andrew andy angela anil anita anja ann
    anna anne anthony antoine antonio arjun arthur ashley astrid ava ayse barbara beatriz ben benjamin beth
    betty bill birgit bjorn bob brandon brenda brian bruno camila camille carl carla carlos carmen carol
    caroline catherine charles charlie charlotte chen chiara chinedu chloe chris christian christina christine
    christopher claire clara claudia cristina cynthia dan dana daniel daniela dave david deborah deepak dennis
    diana diego dieter dmitri donald donna dorothy eduardo edward elena elias elif elizabeth ellen emeka emily
    emma emre eric erik erin ethan eva evelyn fatima fatma felix fernando fiona francesca francesco francisco
    francois frank gabriel gabriela gary george giovanni giulia giuseppe grace greg hana hannah hans harper
    harry hassan heather heike helen helena helga henry hiroshi hossein hugo hussein ian ibrahim igor ines
    ingrid irina isaac isabel isabella isabelle ivan jack jacob jacques james jan jane janet jason javier jean
    jeff jennifer jenny jens jeremy jessica jim joan joao joe johan johanna johannes john jonas jonathan jorge
    jose joseph josh joshua juan judith julia julian julie jurgen justin karen karim karin karl kate katarzyna
    katherine kathy katie katrin keith kelly ken kenji kevin kim klaus kofi kwame kyle larry lars laura lauren
    layla lea lee leila lena leo leon li liam lin linda lisa liz lucas lucia lucy luca luis lukas luke manuel
    marc marco marcus margaret maria mariam marie marina mario mark markus marta martha martin mary maryam
    mason mateo matt matteo matthew matthias max maya megan mehdi mehmet mei melissa mia michael michel
    michelle miguel mike mohamed mohammad mohammed monica monika muhammad mustafa nadia nancy natalia natalie
    natasha nathan neha ngozi nicholas nick nicolas nicole nina noah nora olga oliver olivia omar oscar pablo
    pamela paolo patricia patrick paul paula pedro peter petra philip philippe pierre pieter piotr pooja priya
    rachel rafael rahul raj rajesh ravi rebecca reza ricardo richard rita robert roberto roger rosa rose ruth
    ryan sabine sakura sam samantha samir samuel sandra sanjay santiago sara sarah scott sean sebastian sergei
    sergio sharon silvia simon simone sofia sophia sophie stefan stephanie stephen steve steven susan susanne
    sven tanja taro tatiana teresa thomas tim timothy tina tobias todd tom tomas tomasz tony tyler ursula uwe
    valentina vanessa vera victor victoria vikram vincent vladimir walter wei will william wolfgang yara
    yasmin yuki yusuf zahra zainab zoe
    александр алексей анна андрей дмитрий елена иван ирина мария михаил наталья ольга сергей татьяна
    محمد احمد حسین حسن رضا مهدی فاطمه زهرا مریم سارا لیلا خالد یوسف राहुल अमित प्रिया सुनीता
""")
# These only choose the mark: a place is replaced as a name is.
PLACES = vocabulary("""
    africa america amsterdam arizona asia athens atlanta australia austria baltimore bangkok barcelona beijing
    belgium berlin boston brazil brussels cairo california canada chicago china colorado copenhagen dallas
    delhi denmark denver detroit dubai dublin edinburgh egypt england europe florida frankfurt germany greece
    hamburg hawaii honolulu houston illinois india indianapolis ireland istanbul italy japan korea lagos
    lisbon london madrid manchester melbourne mexico miami michigan milan minneapolis montreal moscow mumbai
    munich nashville netherlands nevada newark nigeria norway ohio oregon orlando oslo paris philadelphia
    phoenix pittsburgh poland portland portugal prague rome russia scotland seattle seoul shanghai singapore
    spain stockholm sweden switzerland sydney tampa texas tokyo toronto vancouver vegas vienna warsaw zurich
""")
_ENDINGS = (
    *(("s", ""), ("es", ""), ("ies", "y"), ("ied", "y"), ("ily", "y"), ("ly", ""), ("ally", "")),
    *((ending, end) for ending in ("ed", "ing", "est", "able") for end in ("", "e")),
    *(("ier", "y"), ("iest", "y")),
)
_COMPARATIVES = vocabulary("bigger cheaper clearer closer faster higher larger longer lower shorter smaller")


def forms(word: str) -> Iterator[str]:
    """A folded word, and each word that it may be an English inflection of."""
    yield word
    for ending, end in _ENDINGS:
        if word.endswith(ending) and len(base := word.removesuffix(ending) + end) > 2:
            yield base
            if re.search(r"(\w)\1$", base):
                yield base[:-1]


def is_verb(word: str) -> bool:
    """Takes a folded word, which may be inflected."""
    return not VERBS.isdisjoint(forms(word))


def is_common(word: str) -> bool:
    """Takes a folded word. "Will" is common although it is a name, but "James" is no plural."""
    if word in _COMMON or word in _COMPARATIVES:
        return True
    return word not in GIVEN_NAMES and not _COMMON.isdisjoint(forms(word))
