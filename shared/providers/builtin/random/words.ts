// The words of a pet's name. Each has only small letters, and at most eight, so that a name fits a host's.

export const ADVERBS = `ably amply aptly avidly boldly bravely briefly brightly briskly broadly busily calmly cheerily
  cleanly clearly closely coolly cosily crisply daily dearly deeply deftly doubly duly eagerly easily evenly fairly
  finely firmly fondly frankly freely freshly fully gamely gently gladly grandly greatly handily happily highly hugely
  humbly jointly justly keenly kindly lately lightly loosely loudly loyally luckily madly mainly merrily mildly mostly
  neatly newly nicely nightly nimbly nobly oddly openly partly plainly politely promptly proudly purely quickly
  quietly rarely readily richly rightly roundly safely serenely sharply shyly simply slowly smartly smoothly snugly
  softly solidly soundly steadily stoutly subtly surely sweetly swiftly tidily truly vastly vividly warmly weekly
  wholly widely wildly wisely yearly`;

export const ADJECTIVES = `able agile airy alert alpine amber ample ancient arctic artful ashen astral autumn avid
  azure balmy beaming beige blithe blue bold bonny bouncy brainy brassy brave breezy bright brisk broad bronze brown
  bubbly burly busy calm candid canny careful cheery chief chirpy civic civil classic clean clear clever cloudy
  coastal cobalt cool copper coral cosmic cosy crafty creamy crimson crisp curious curly cyan dainty dandy dapper
  daring dashing dear decent deep deft dewy direct dotted dreamy driven dusky dusty eager early earnest earthy eastern
  easy elated elder elegant emerald epic equal even exact expert fabled fair famous fancy fast festive fiery fine firm
  first fit fleet floral fluent fluffy flying foggy fond frank free fresh frisky frosty frugal funny furry fuzzy
  gallant genial gentle giant gifted gilded glad glassy glossy glowing golden good grand grassy great green grey
  groovy handy happy hardy hazel hazy hearty helpful heroic hidden hilly honest hopeful humble icy ideal indigo inland
  ivory jade jaunty jazzy jolly jovial joyful keen kind large leafy lean level light lilac limber lithe lively local
  lofty long lovely loyal lucid lucky lunar lush magic major maple marble marine mellow merry mighty mild minty misty
  modern modest mossy musical mystic narrow natty navy neat nice nifty nimble noble novel oaken ochre olive open
  orange pastel patient pearly peppy perky pink placid plain playful plucky plush poetic poised polar polite precise
  prime prompt proper proud prudent pure purple quaint quick quiet quirky radiant rainy rapid rare ready red regal
  restful rich ripe roaming robust rocky rosy round royal ruby rugged rural russet rustic rusty safe sage salty sandy
  savvy scarlet scenic serene shady sharp shiny shy silent silky silver simple sincere sleek sleepy slender small
  smart smiling smoky smooth snappy snowy snug soaring social soft solar solid sonic sound speedy spicy spotted spruce
  spry stable starry stately steady stellar still stoic stormy stout striped strong sturdy subtle summer sunlit sunny
  superb supple sure sweet swift tall tame tawny teal tender thrifty tidal tidy timely tiny topaz tough trim tropic
  true trusty upbeat urban useful valiant vast velvet verdant violet vital vivid vocal warm wary wavy western whole
  wide wild willing windy wintry wiry wise witty woolly worthy yellow young zany zesty zippy`;

export const ANIMALS = `aardvark adder albacore alpaca anchovy ant anteater antelope auk avocet axolotl baboon badger
  barbel bass bat beagle bear beaver bee beetle beluga bison bittern bluejay boa boar bobcat bonito bonobo bream
  budgie buffalo bulldog bunting bustard buzzard caiman camel canary capybara caracal caribou carp cat catfish chamois
  cheetah chipmunk chough cicada civet clam coati cobra cockatoo cod collie colt condor conger coot corgi cougar cow
  coyote crab crane crayfish cricket crow cuckoo curlew dace deer dingo dipper dodo dog dolphin donkey dormouse dove
  drake duck dugong dunlin eagle echidna eel egret eider eland elephant elk emu ermine falcon fawn fennec ferret finch
  firefly flamingo flounder foal fossa fox frog fulmar gannet gar gazelle gecko gerbil gibbon giraffe gnu goat goby
  godwit goldfish goose gopher gorilla goshawk grayling grebe grouper grouse guanaco gull guppy haddock hake halibut
  hamster hare harrier hawk hedgehog hen heron herring hippo hoopoe hornbill hornet horse hound husky hyena hyrax ibex
  ibis iguana impala jacana jackal jackdaw jaguar jay jerboa kakapo kangaroo katydid kea kestrel kite kitten kiwi
  koala koi krill kudu ladybird lamb lamprey langur lapwing lark lemming lemur leopard limpet linnet lion lizard llama
  lobster locust loon loris lynx macaque macaw mackerel magpie mallard mamba mammoth manatee mandrill manta mantis
  margay marlin marmoset marmot marten mastiff mayfly meerkat merlin mink minnow mole mongoose monkey moorhen moose
  moth mouse mule mullet muskox muskrat mussel mustang myna narwhal nautilus newt nightjar numbat nuthatch nyala
  ocelot octopus okapi opossum orca oriole oryx osprey ostrich otter owl ox oyster panda pangolin panther parakeet
  parrot peacock peccary pelican penguin perch petrel pheasant pigeon piglet pika pike pilchard pintail pipit plaice
  platypus plover polecat pollock pony poodle porpoise possum prawn puffin puma puppy python quail quetzal quokka
  quoll rabbit raccoon ram raven ray redwing reindeer rhea rhino robin rook rooster sable saiga sailfish salmon
  sardine sawfish scallop seahorse seal serval setter shark sheep shrew shrike shrimp siskin skate skink skua skylark
  sloth smelt snail snapper snipe sole spaniel sparrow spider sprat squid squirrel stag starfish starling stoat stork
  sturgeon sunbird sunfish swallow swan tahr takin tamarin tanager tapir tarpon tarsier tench tern terrapin terrier
  tetra thrush tiger toad tortoise toucan trout tuatara tuna turbot turkey turtle urchin vicuna viper vireo vole
  wagtail wallaby walrus wapiti warbler warthog wasp waxwing weasel weaver whale whelk whippet wigeon wildcat wolf
  wombat woodcock wrasse wren yak zebra zebu`;
